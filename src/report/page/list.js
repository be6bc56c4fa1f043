// The list of episodes, and searching it.

const ORDERS = {
  added: () => 0,
  longest: (a, b) => b.length - a.length,
  shortest: (a, b) => a.length - b.length,
  gain: (a, b) => b.gain - a.gain || 0,
};
const sparkAxis = rewardAxis(report.episodes.flatMap(({ scored }) => scored.map((step) => step.reward)));

/** The episodes that the controls let through, in their order. */
let listed = [];

/** A pattern for each word of the search, or for each phrase in quotes. */
function patterns() {
  const terms = [...byId("search").value.matchAll(/"([^"]+)"?|[^\s"]+/g)].map(
    ([word, phrase]) => phrase ?? word,
  );
  return terms.map((term) => new RegExp(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
}

function marked(passage) {
  const any = patterns()
    .map(({ source }) => source)
    .join("|");
  return any
    ? passage.split(new RegExp(`(${any})`, "i")).map((part, index) => (index % 2 ? html("mark", part) : part))
    : passage;
}

function placesOfTexts({ id, task, metadata, steps }) {
  return [
    id,
    task,
    ...metadata.items.flat(),
    ...steps.flatMap((step) => [step.seen, step.thought, step.action]),
  ].filter(has);
}

function entry(episode) {
  const { index, result, outcome, length, scored } = episode;
  const notes = [result === "partial" && `outcome ${brief(outcome)}`, plural(length, "step"), text(episode.id)];
  const link = html(
    "a",
    { href: `#${index + 1}` },
    html(`span.sign.${result}`, { role: "img", "aria-label": nameOf(result) }, OUTCOMES[result]),
    html("span.task", text(episode.task ?? episode.id).slice(0, 300)),
    html("span.note", notes.filter(Boolean).join(" · ")),
    scored.length > 1 && sparkline(episode, sparkAxis),
  );
  return html("li", link);
}

function updateList() {
  // Texts repeat, so each is searched once.
  const found = patterns().map((pattern) => report.texts.map((one) => pattern.test(one)));
  const passes = (episode) =>
    ["", episode.result].includes(byId("outcome").value) &&
    found.every((isFound) => (episode.places ??= placesOfTexts(episode)).some((place) => isFound[place]));
  const inTask = ({ task }) => found.filter((isFound) => isFound[task]).length;
  const order = ORDERS[byId("order").value];
  listed = report.episodes.filter(passes).sort((a, b) => order(a, b) || inTask(b) - inTask(a));
  byId("episodes").replaceChildren();
  filled(
    byId("episodes"),
    {},
    listed.map((episode) => (episode.entry ??= entry(episode))),
  );
  const all = plural(report.episodes.length, "episode");
  const counted =
    listed.length < report.episodes.length ? `${listed.length.toLocaleString("en")} of ${all}` : all;
  const leftOut = report.totals.episodes - report.episodes.length;
  byId("count").textContent =
    counted + (leftOut > 0 ? `; ${leftOut.toLocaleString("en")} more are not in this report` : "");
}

function searchFor(words) {
  byId("search").value = `"${words}"`;
  byId("search").focus();
  updateList();
}
