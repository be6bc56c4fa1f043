// The report's data, with the links among its parts.

const report = JSON.parse(byId("contents").textContent);
const { findings } = report;

const cutNote = (place) =>
  report.texts.cut[place] ? `… [${plural(report.texts.cut[place], "more byte")}]` : "";
const text = (place) => (report.texts.shown[place] ?? "") + cutNote(place);

const OUTCOMES = { succeeded: "✓", partial: "◐", failed: "✗", unknown: "○" };
// Where outcomes go past 1, the best in the file may still be far from a success.
const SUCCEEDED = report.full === 1 ? "succeeded" : `reached ${brief(report.full)}`;
const nameOf = (result) => ({ succeeded: SUCCEEDED, unknown: "no outcome" })[result] ?? result;

const isJson = (words) => /^\s*(\{\s*["}]|\[\s*[[\]{"\d-])/.test(words);

/** A JSON string's escapes as their characters, but for those that a page would obey and not show. */
function unescaped(words) {
  const plain = { n: "\n", t: "\t", '"': '"', "\\": "\\", "/": "/" };
  return words.replace(/(?:\\r(?=\\n))?\\(?:u([\da-fA-F]{4})|([^]))/g, (escape, code, letter) => {
    const character = code ? String.fromCharCode(parseInt(code, 16)) : plain[letter];
    return !character || (code && /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u.test(character))
      ? escape
      : character;
  });
}

/** A stretch is a run of steps with none left out. A call's result is stored as what the next step saw. */
function joinSteps(episode) {
  const isChat = episode.steps.some((step) => step.acts?.some(({ kind }) => kind !== "command"));
  episode.steps.forEach((step, index) => {
    const last = episode.steps[index - 1];
    const before = last?.at === step.at - 1 ? last : null;
    const answers = (kind) => before?.acts.some((act) => act.kind === kind);
    step.acts = (step.acts ?? []).map((act, index) => ({ ...act, index, step, episode }));
    step.stretch = before ? before.stretch : index;
    step.isUsers = step.at === 0 ? isChat : answers("reply");
    step.isError = before?.acts.some(({ rejected }) => rejected);
    if (before) before.next = step;
    if (!answers("call")) return;
    if (before.acts.length === 1) before.acts[0].result = step.seen;
    else if (!before.acts.some(({ result }) => has(result))) before.shared = step.seen;
    step.seen = null;
  });
  episode.acts = episode.steps.flatMap(({ acts }) => acts);
}

function joinRewards(episode) {
  episode.scored = episode.steps.filter((step) => has(step.reward));
  episode.scored.forEach((step, place) => {
    const before = episode.scored[place - 1];
    step.gain = before && step.reward - before.reward;
    step.routes.items = step.routes.items.map((route, slot) => route ?? before.routes.items[slot]);
  });
  episode.gain = episode.scored.length ? episode.scored.at(-1).reward - episode.scored[0].reward : -Infinity;
}

/** The act at one of the findings' places, if it is in the page. */
const actAt = ({ episode, step, index }) =>
  report.episodes[episode].acts.find((act) => act.step.at === step && act.index === index);

for (const episode of report.episodes) {
  episode.address ??= text(episode.id);
  joinSteps(episode);
  joinRewards(episode);
}
for (const task of findings.tasks) {
  task.runs = task.runs.map((index) => report.episodes[index]);
  task.runs.forEach((run) => (run.group = task));
}
for (const { kind, summary, runs } of findings.divergences.items) {
  runs.forEach(
    (run) => (report.episodes[run.failed.episode].finding = Object.assign(run, { kind, summary })),
  );
}
const byAddress = new Map(report.episodes.map((episode) => [episode.address, episode]));
