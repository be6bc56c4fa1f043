// Choosing the view, by the address and by the keyboard.

const current = () => report.episodes[Number(location.hash.slice(1)) - 1];

function draw() {
  const episode = current();
  byId("view").replaceChildren(html("div.page", episode ? timeline(episode) : overview()));
  document.body.classList.toggle("reading", Boolean(episode));
  document.title = `${episode ? `${text(episode.id)} · ` : ""}${text(report.name)} · episodb`;
  report.episodes.forEach((one) => one.entry?.firstChild.setAttribute("aria-current", one === episode));
}

function arrive() {
  draw();
  current()?.entry.scrollIntoView({ block: "nearest" });
  byId("view").focus({ preventScroll: true });
  window.scrollTo(0, 0);
}

function move(by) {
  const place = listed.indexOf(current());
  const next = listed[place < 0 ? 0 : place + by];
  if (next) location.hash = next.index + 1;
}

function beginSearch() {
  // On a narrow screen an open episode hides the list.
  if (!byId("search").offsetParent) {
    history.pushState(null, "", "#");
    draw();
  }
  byId("search").focus();
  byId("search").select();
}

const KEYS = { "/": beginSearch, j: () => move(1), k: () => move(-1), Escape: () => (location.hash = "") };
const SEARCH_KEYS = {
  Enter: () => listed.length > 0 && (location.hash = listed[0].index + 1),
  Escape: () => byId("view").focus({ preventScroll: true }),
};

document.addEventListener("keydown", (event) => {
  const action = (event.target === byId("search") ? SEARCH_KEYS : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
byId("outcome").oninput = byId("order").oninput = updateList;
byId("search").oninput = () => {
  updateList();
  if (current()) draw();
};
window.addEventListener("hashchange", arrive);

byId("name").textContent = text(report.name);
byId("order").querySelector("[value=gain]").hidden = !report.episodes.some(({ scored }) => scored.length > 1);
updateList();
arrive();
