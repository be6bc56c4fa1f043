// Stored text, made readable: JSON as a tree, and anything else as lines.

/** More of a text than this is folded away. */
const [SHOWN_LINES, SHOWN_CHARACTERS] = [10, 900];
const JSON_DEPTH = 40;
/** A string, which may be cut short, a mark, or a bare value. */
const TOKEN =
  /\s*(?:"((?:[^"\\]|\\[^])*)(?:"|\\?$)|([{}[\]:,])|(-?\d[\d.eE+-]*|true|false|null)|(?:-|[a-z]{0,4})$)/y;

/**
 * The JSON that `source` begins with, and the rest. Unlike `JSON.parse`, it reads a text that `isCut` as far as that
 * goes, and keeps the digits of numbers and the order of keys. A node has a `string`, a `bare` value, or `items`.
 */
function parsed(source, isCut) {
  let at = 0;
  const next = () => {
    TOKEN.lastIndex = at;
    const [, string, mark, bare] = TOKEN.exec(source) ?? fail();
    at = TOKEN.lastIndex;
    const isEnd = !has(string ?? mark ?? bare);
    return isEnd && !isCut ? fail() : { string: string && unescaped(string), mark, bare, isEnd };
  };
  const fail = () => {
    throw new SyntaxError("not JSON");
  };
  const value = (token, depth) => {
    if (!token.mark) return token.isEnd ? { bare: "…" } : token;
    const [start, close, items] = [at, { "{": "}", "[": "]" }[token.mark], []];
    if (!close || depth > JSON_DEPTH) fail();
    for (let item = next(); item.mark !== close && !item.isEnd; item = next()) {
      if (items.length > 0) item = item.mark === "," ? next() : fail();
      if (close === "]") items.push([items.length, value(item, depth + 1)]);
      else if (!item.isEnd) items.push([item.string ?? fail(), value(afterColon(), depth + 1)]);
    }
    return { items, isList: close === "]", source: source.slice(start, at) };
  };
  const afterColon = () => {
    const colon = next();
    return colon.mark === ":" || colon.isEnd ? next() : fail();
  };
  try {
    return { node: value(next(), 0), rest: source.slice(at).trim() };
  } catch {
    return null;
  }
}

/** The start of a text and, since a log often ends with its verdict, the last lines of a long one. */
function abridged(words, most) {
  const all = words.trimEnd().split("\n");
  const start = all.slice(0, SHOWN_LINES).join("\n").slice(0, most).toWellFormed().trimEnd();
  const end = all.slice(SHOWN_LINES).slice(-2).join("\n");
  return end && end.length < most / 2 ? `${start}\n…\n${end}` : `${start}…`;
}

/** A text as lines, of which a button shows all if they are many. */
function lines(selector, words, most = SHOWN_CHARACTERS) {
  const [element, short] = [html(`div.passage.${selector}`, { dir: "auto" }), abridged(words, most)];
  if (words.length < short.length + 80) return filled(element, {}, [marked(words)]);
  const [body, count] = [html("span"), words.split("\n").length];
  const invitation = count > SHOWN_LINES ? `Show all ${plural(count, "line")}` : "Show all";
  const show = (isOpen) => {
    body.replaceChildren(html("span", marked(isOpen ? words : short)));
    toggle.textContent = isOpen ? "Show less" : invitation;
    toggle.ariaExpanded = isOpen;
  };
  const toggle = button("more", () => show(toggle.ariaExpanded === "false"));
  show(isFound(words));
  return filled(element, {}, [body, toggle]);
}

/** A node on one line, of about `room` characters. */
function preview(node, room = 200) {
  if (!node.items) return node.bare ?? `"${node.string.slice(0, room).replace(/\s+/g, " ")}"`;
  let line = "";
  for (const [key, item] of node.items) {
    if (line.length >= room) return `${node.isList ? "[" : "{"}${line}…`;
    line += `${line && ", "}${node.isList ? "" : `${key}: `}${preview(item, room - line.length)}`;
  }
  return node.isList ? `[${line}]` : `{${line}}`;
}

function fields({ items }) {
  const field = ([key, item]) => html("div.field", html("span.key", marked(String(key))), tree(item));
  return html("div.fields", items.map(field));
}

/** A list or an object is folded, unless the search finds something in it. */
function tree(node) {
  if (has(node.bare)) return html("span.bare", marked(node.bare));
  if (has(node.string)) {
    const inner = isJson(node.string) && parsed(node.string, false);
    if (inner && !inner.rest) return tree(inner.node);
    const isLong = node.string.includes("\n") || node.string.length > 200;
    return isLong ? lines("code", node.string) : html("span.string", isolated(marked(node.string)));
  }
  if (node.items.length === 0) return html("span.bare", preview(node));
  const summary = [
    html("span.size", plural(node.items.length, node.isList ? "item" : "field")),
    " ",
    preview(node),
  ];
  return details(summary, () => fields(node), isFound(unescaped(node.source)));
}

/** The text at `place`, from `start` on. If it is JSON, `show` lays that out. */
function structured(place, selector, { start = 0, show = tree } = {}) {
  const [source, cut] = [report.texts.shown[place].slice(start), cutNote(place)];
  const json = (start > 0 || isJson(source)) && parsed(source, Boolean(cut));
  if (!json) return lines(selector, source + cut);
  return html(
    "div.tree",
    show(json.node),
    json.rest && lines(selector, json.rest),
    cut && html("p.note", cut),
  );
}

/** `words`, with those that it shares at either end with `other` left plain, and the rest in a `tag`. */
function difference(words, other, tag) {
  const [own, theirs] = [words, other].map((sentence) => sentence.split(/(\s+|[.,;:]+)/));
  let [start, end] = [0, 0];
  const shortest = Math.min(own.length, theirs.length);
  while (start < shortest && own[start] === theirs[start]) start++;
  while (start + end < shortest && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const [head, middle, tail] = [
    own.slice(0, start),
    own.slice(start, own.length - end),
    own.slice(own.length - end),
  ];
  const [changed, trimmed] = [middle.join(""), middle.join("").trimEnd()];
  return [head.join(""), trimmed && html(tag, trimmed), changed.slice(trimmed.length), tail.join("")];
}
