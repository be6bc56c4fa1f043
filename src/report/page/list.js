// The list of episodes, and its controls.

const ORDERS = {
  added: () => 0,
  longest: (a, b) => b.length - a.length,
  shortest: (a, b) => a.length - b.length,
  gain: (a, b) => b.gain - a.gain || 0,
};
const CONTROLS = ["search", "outcome", "order"];
const sparkAxis = rewardAxis(report.episodes.flatMap(({ scored }) => scored.map((step) => step.reward)));

/**
 * The episodes that the controls let through, in their order, and the part of the address that chose them.
 */
let [listed, listedFor] = [[], null];

/** It leads to the first step that has a hit. */
function entry(episode, hits) {
  const { result, outcome, length, scored } = episode;
  const notes = [
    result === "partial" && `outcome ${brief(outcome)}`,
    plural(length, "step"),
    text(episode.id),
  ];
  episode.entry = link(
    showing(episode, hits.find(({ at }) => has(at))?.at),
    sign(episode),
    html("span.task", text(episode.task ?? episode.id).slice(0, 300)),
    html("span.note", notes.filter(Boolean).join(" · ")),
    scored.length > 1 && (episode.spark ??= sparkline(episode, sparkAxis)),
    snippets(hits),
  );
  return html("li", episode.entry);
}

function showControls() {
  for (const name of CONTROLS) {
    const control = byId(name);
    if (control.value !== (chosen[name] ?? "")) control.value = chosen[name] ?? "";
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  }
  const narrowed = `${chosen.key} is ${chosen.value ?? ""}`;
  byId("narrowed").hidden = !has(chosen.key);
  byId("narrowed").replaceChildren("✕ ", isolated(narrowed));
  byId("narrowed").ariaLabel = `${narrowed}: remove this filter`;
}

/** Makes the controls and the list agree with the address. */
function updateList() {
  showControls();
  if (listedFor === hashOf(listing())) return;
  listedFor = hashOf(listing());
  setSearch(chosen.search ?? "");
  const isChosen = ([key, value]) => text(key) === chosen.key && text(value) === (chosen.value ?? "");
  const passing = report.episodes.filter(
    ({ result, metadata }) =>
      ["", result].includes(byId("outcome").value) && (!has(chosen.key) || metadata.items.some(isChosen)),
  );
  const [find, order] = [finder(), ORDERS[byId("order").value]];
  const hits = new Map(passing.map((episode) => [episode, find(episode)]));
  const inTask = (episode) => hits.get(episode).filter(({ place }) => place === episode.task).length;
  listed = passing
    .filter((episode) => hits.get(episode))
    .sort((a, b) => order(a, b) || inTask(b) - inTask(a));
  byId("episodes").replaceChildren();
  filled(
    byId("episodes"),
    {},
    listed.map((episode) => entry(episode, hits.get(episode))),
  );

  const all = plural(report.episodes.length, "episode");
  const counted = listed.length < report.episodes.length ? `${grouped(listed.length)} of ${all}` : all;
  const leftOut = report.totals.episodes - report.episodes.length;
  byId("count").textContent =
    counted + (leftOut > 0 ? `; ${grouped(leftOut)} more are not in this report` : "");
  byId("unsearched").textContent = unsearched(passing);
}
