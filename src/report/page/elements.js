// Formatting numbers, and making elements. Strings only ever become text nodes.

const byId = (id) => document.getElementById(id);
const has = (value) => value !== undefined && value !== null;
const grouped = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const brief = (number) => String(Number(number.toPrecision(4)));
const signed = (number) => (number < 0 ? "−" : "+") + Math.abs(number).toFixed(3);
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const highest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const lowest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);

/** Only all or none is shown as 100% or 0%. */
function percent(share) {
  const figure = 100 * share;
  if (share % 1 === 0 || (figure >= 1 && figure <= 99)) return `${Math.round(figure)}%`;
  return `${Math.min(Math.max(figure, 0.1), 99.9).toFixed(1)}%`;
}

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
  return [list.items.map(show), list.more > 0 && html("p.note", `and ${grouped(list.more)} more, left out`)];
}

/** Right-to-left text in it cannot reorder what stands around it. */
const isolated = (...children) => html("bdi", children);

function button(selector, action, ...children) {
  return Object.assign(html(`button.${selector}`, ...children), { type: "button", onclick: action });
}

/** A disclosure whose contents are made when it is first opened. */
function details(summary, contents, isOpen = false) {
  const element = html("details", html("summary", summary));
  const fill = () => element.children.length === 1 && filled(element, {}, [contents()]);
  element.addEventListener("toggle", fill);
  element.open = isOpen;
  return isOpen ? fill() : element;
}

/** A list of the first `size` items, and a button that adds more. */
function paged(selector, items, show, size) {
  const list = html(selector);
  const extend = (count) => {
    const shown = list.children.length;
    filled(list, {}, items.slice(shown, shown + count).map(show));
    more.textContent = `Show more (${grouped(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
    return list.children[shown];
  };
  const more = button("more", () => extend(100).querySelector("a, summary")?.focus());
  extend(size);
  return [items.length > 0 && list, more];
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
