// What was said and done: turns, calls with their results, and commands.

const labelled = (selector, label, ...children) => html(`div.${selector}`, html("span.who", label), children);

const turn = (selector, speaker, place, isBrief) =>
  labelled(selector, speaker, lines("said", text(place), isBrief ? 100 : SHOWN_CHARACTERS));

function result(place, label) {
  return labelled("result", label, has(place) && structured(place, "code"));
}

const rejectedResult = (place) => html("div.call.rejected", result(place, "✗ Error"));

/** What a step saw, unless the call that got it shows it. */
function observation({ seen, isUsers, isError }, { isBrief = false } = {}) {
  if (!has(seen)) return null;
  if (isUsers) return turn("turn.user", "User", seen, isBrief);
  if (isError) return rejectedResult(seen);
  // Columns, indents and numbered lines need a fixed width.
  return structured(seen, /\n[ \t\d]|\S {2,}\S.*\n/.test(text(seen)) ? "seen.code" : "seen");
}

const argumentsStart = (act) => text(act.text).indexOf(" ") + 1;
const openTree = (node) => (node.items && !node.isList ? fields(node) : tree(node));

/** In a comparison it `isBrief`, and shows its arguments folded, below those that are `differing`. */
function act(one, { isBrief = false, differing } = {}) {
  const { kind, tool, rejected, step } = one;
  if (kind === "reply") return turn("turn", "Agent", one.text, isBrief);
  if (kind === "command") return html("div.body", differing ?? lines("action", text(one.text)));
  const input = structured(one.text, "code", { start: argumentsStart(one), show: isBrief ? tree : openTree });
  const isAnswered = has(one.result) || (step.next && !has(step.shared));
  return html(
    rejected ? "div.call.rejected" : "div.call",
    html("div", html("div.tool", marked(text(tool))), differing, input),
    (rejected || isAnswered) &&
      result(one.result, rejected ? "✗ Error" : has(one.result) ? "Result" : "Empty result"),
  );
}

/** The results of parallel calls, where they cannot be told apart. */
function sharedResult({ shared, acts }) {
  const hasError = acts.some(({ rejected }) => rejected === null);
  const label = `Results of the ${plural(acts.length, "call")}`;
  return (
    has(shared) &&
    html(
      hasError ? "div.call.rejected" : "div.call",
      result(shared, hasError ? `✗ ${label}, with an error` : label),
    )
  );
}

/** An act with all that came of it, for where the next step is not shown. */
function answered(one, options) {
  const { next, acts } = one.step;
  const isLast = !options?.isBrief || one === acts.at(-1);
  return html(
    "div.body",
    act(one, options),
    isLast && [sharedResult(one.step), next && observation(next, options)],
  );
}
