// The address holds all that the reader has chosen, so Back, a reload and a copied link show the same.

/** The parts of an address that choose what is listed. The others choose the view. */
const LISTING = ["search", "outcome", "order", "key", "value"];

let chosen = {};

const entriesOf = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
const hashOf = (parts) => `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => has(value)))}`;
const listing = () => Object.fromEntries(LISTING.map((name) => [name, chosen[name]]));

function readAddress() {
  // Earlier releases addressed an episode by its position.
  const episode = report.episodes[location.hash.match(/^#(\d+)$/)?.[1] - 1];
  if (episode) history.replaceState(null, "", hashOf(showing(episode)));
  chosen = entriesOf(location.hash);
}

/** Keeps the scroll position and the link that has the focus, for coming back. */
function rememberPlace() {
  const focused = document.activeElement;
  const place = {
    top: scrollY,
    href: focused.getAttribute("href"),
    within: focused.closest("nav, main")?.id,
  };
  history.replaceState(place, "", hashOf(chosen));
}

/** Goes to another view. The list stays as it is, but for what `parts` says of it. */
function go(parts) {
  rememberPlace();
  history.pushState(null, "", hashOf({ ...listing(), ...parts }));
  dispatchEvent(new Event("popstate"));
}

const showing = (episode, step) => ({ episode: episode.address, step });
const comparing = (episode, other) => ({ episode: episode.address, with: other.address });

function link(parts, ...children) {
  return Object.assign(html("a", ...children), { href: hashOf(parts) });
}

const trail = (...children) => html("p.note", link({}, "Overview"), " / ", children);

const sign = ({ result }) =>
  html(`span.sign.${result}`, { role: "img", "aria-label": nameOf(result) }, OUTCOMES[result]);
const runName = (episode) => [sign(episode), " ", isolated(text(episode.id))];
const runLink = (episode, step) =>
  link(showing(episode, step), runName(episode), has(step) && `, step ${step}`);

/**
 * Lists just the episodes that have this value of this key. On a narrow screen only the overview has the
 * list.
 */
function metadataLink(selector, key, value, ...children) {
  const narrow = () => {
    const view = byId("list").offsetHeight > 0 ? chosen : {};
    go({ ...view, step: null, search: null, outcome: null, key: text(key), value: text(value) });
    byId("narrowed").focus();
  };
  return button(selector, narrow, { title: `List the episodes with this ${text(key)}` }, children);
}
