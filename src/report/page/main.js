// Choosing the view, by the address and by the keyboard.

const KEPT_VIEWS = 10;

/** The last few views, so that Back finds them unfolded as they were left. */
const views = new Map();

const current = () => byAddress.get(chosen.episode);

function view() {
  const absent = (what, name) => [
    trail("Not found"),
    html("h1", `This report has no such ${what}`),
    html("p", isolated(name), " may have been left out by a filter or a limit, or deleted."),
  ];
  if (has(chosen.tool)) {
    const tool = findings.tools.items.find(({ name }) => text(name) === chosen.tool);
    return tool ? toolView(tool) : absent("tool", chosen.tool);
  }
  const unknown = [chosen.episode, chosen.with].find((address) => has(address) && !byAddress.has(address));
  if (has(unknown)) return absent("episode", unknown);
  if (!current()) return overview();
  return has(chosen.with) ? comparison(current(), byAddress.get(chosen.with)) : timeline(current());
}

function draw() {
  updateList();
  const { episode, tool, show, error, search } = chosen;
  const isReading = has(episode ?? tool);
  const name = JSON.stringify([episode, chosen.with, tool, show, error, isReading && search]);
  const page = views.get(name) ?? html("div.page", view());
  views.delete(name);
  views.set(name, page);
  if (views.size > KEPT_VIEWS) views.delete(views.keys().next().value);
  if (!page.isConnected) byId("view").replaceChildren(page);
  document.body.classList.toggle("reading", isReading);
  document.title = [current() ? text(current().id) : tool, text(report.name), "episodb"]
    .filter(Boolean)
    .join(" · ");
  listed.forEach((one) => (one.entry.ariaCurrent = one.address === episode));
}

function arrive() {
  readAddress();
  draw();
  const { top, href, within } = history.state ?? {};
  const left = [...(byId(within)?.querySelectorAll("a") ?? [])].find(
    (one) => one.getAttribute("href") === href,
  );
  current()?.entry?.scrollIntoView({ block: "nearest" });
  (left ?? byId("view")).focus({ preventScroll: true });
  scrollTo(0, top ?? 0);
  if (!has(top)) visit(byId(`step-${chosen.step}`));
}

/** Changes what is listed, with no new entry in the history. */
function choose(parts) {
  Object.assign(chosen, parts);
  draw();
  rememberPlace();
}

const openListed = (episode) => episode && go(entriesOf(episode.entry.hash));

function move(by) {
  const place = listed.indexOf(current());
  openListed(listed[place < 0 ? 0 : place + by]);
}

function beginSearch() {
  // On a narrow screen any view but the overview hides the list.
  if (!byId("search").offsetParent) go({});
  byId("search").focus();
  byId("search").select();
}

const KEYS = {
  "/": beginSearch,
  j: () => move(1),
  k: () => move(-1),
  Escape: () => document.body.classList.contains("reading") && go({}),
};
const SEARCH_KEYS = {
  Enter: () => openListed(listed[0]),
  Escape: () => byId("view").focus({ preventScroll: true }),
};

document.addEventListener("keydown", (event) => {
  const action = (event.target === byId("search") ? SEARCH_KEYS : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const target = event.target.closest("a");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(entriesOf(target.hash));
});

let scrolling;
addEventListener("scroll", () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberPlace, 200);
});
addEventListener("popstate", arrive);
history.scrollRestoration = "manual";

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
byId("find").onclick = beginSearch;
byId("narrowed").onclick = () => {
  choose({ key: null, value: null });
  byId("outcome").focus();
};
for (const name of CONTROLS) byId(name).oninput = () => choose({ [name]: byId(name).value || null });

byId("name").textContent = text(report.name);
byId("order").querySelector("[value=gain]").hidden = !report.episodes.some(({ scored }) => scored.length > 1);
arrive();
