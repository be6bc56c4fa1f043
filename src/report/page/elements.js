// The report's data, and the making of elements. Strings only ever become text nodes.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("contents").textContent);
const text = (place) => report.texts[place] ?? "";
const has = (value) => value !== undefined && value !== null;
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;
const brief = (number) => String(Number(number.toPrecision(4)));
const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(3);
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const highest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const lowest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

const OUTCOMES = { succeeded: "✓", partial: "◐", failed: "✗", unknown: "○" };
// Where outcomes go past 1, the best in the file may still be far from a success.
const SUCCEEDED = report.full === 1 ? "succeeded" : `reached ${brief(report.full)}`;
const nameOf = (result) => ({ succeeded: SUCCEEDED, unknown: "no outcome" })[result] ?? result;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** `html("p.note", {title}, …children)`. The attributes may be left out, and falsy children are skipped. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return filled(element, attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The items of a list that may have been cut short, and a line that says so. */
function few(list, show) {
  return [
    list.items.map(show),
    list.more > 0 && html("p.note", `and ${list.more.toLocaleString("en")} more, left out`),
  ];
}

function card(title, note, ...children) {
  return html("section.card", html("h2", title), note && html("p.note", note), children);
}

function groups(items, keyOf) {
  const found = new Map();
  for (const item of items) {
    const key = keyOf(item);
    found.get(key)?.push(item) ?? found.set(key, [item]);
  }
  return found;
}

report.episodes.forEach((episode, index) => {
  episode.index = index;
  episode.scored = episode.steps.filter((step) => has(step.reward));
  episode.scored.forEach((step, place) => {
    const before = episode.scored[place - 1];
    step.gain = before && step.reward - before.reward;
    step.routes.items = step.routes.items.map((route, slot) => route ?? before.routes.items[slot]);
  });
  episode.gain = episode.scored.length ? episode.scored.at(-1).reward - episode.scored[0].reward : -Infinity;
});
