// Searching the episodes, and showing where they match.

/** How much is shown on either side of a match. */
const AROUND = 36;

/** A pattern for each word of the search or phrase in quotes, and one for any of them. */
let [patterns, anyPattern] = [[], null];

function setSearch(words) {
  const terms = [...words.replace(/[“”„‟«»「」＂]/g, '"').matchAll(/"([^"]*)"?|[^\s"]+/g)];
  const source = (term) =>
    term
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replace(/['‘’]/g, "['‘’]")
      .replace(/\s+/g, "\\s+");
  const sources = terms.map(([word, phrase]) => source((phrase ?? word).trim())).filter(Boolean);
  patterns = sources.map((one) => new RegExp(one, "i"));
  anyPattern =
    sources.length > 0 && new RegExp(`(${sources.sort((a, b) => b.length - a.length).join("|")})`, "i");
}

const isFound = (words) => Boolean(anyPattern) && anyPattern.test(words);

function marked(words) {
  return anyPattern
    ? words.split(anyPattern).map((part, index) => (index % 2 ? html("mark", part) : part))
    : words;
}

/** The texts as they are read, with no JSON escapes. */
let searched;
const searchedTexts = () =>
  (searched ??= report.texts.shown.map((one) =>
    isJson(one) || /^\S+ [{"]/.test(one) ? unescaped(one) : one,
  ));

/** Each text of an episode, with what it is and the step that shows it. */
function passagesOf({ id, task, metadata, steps }) {
  const ofStep = ({ at, seen, isUsers, thought, acts, shared }) =>
    [
      [isUsers ? "user" : "observation", seen],
      ["thought", thought],
      ...acts.flatMap((act) => [
        [act.kind, act.text],
        ["result", act.result],
      ]),
      ["result", shared],
    ].map(([name, place]) => ({ name: `step ${at}, ${name}`, place, at }));
  const ofPair = ([key, value]) => [
    { name: text(key), place: value },
    { name: "metadata", place: key },
  ];
  const all = [
    { name: "task", place: task },
    { name: "id", place: id },
    metadata.items.map(ofPair),
    steps.map(ofStep),
  ];
  return all.flat(2).filter(({ place }) => has(place));
}

const passages = (episode) => (episode.passages ??= passagesOf(episode));

/** Makes a function that gives an episode's first hit for each pattern, or nothing unless all have one. */
function finder() {
  // Texts repeat, so each is searched once.
  const found = patterns.map((pattern) => searchedTexts().map((one) => pattern.test(one)));
  return (episode) => {
    const hit = (pattern, index) => ({
      pattern,
      ...passages(episode).find(({ place }) => found[index][place]),
    });
    const hits = patterns.map(hit);
    return hits.every(({ place }) => has(place)) ? hits : null;
  };
}

/** A line for each hit, but for those that an earlier line shows. */
function snippets(hits) {
  const shown = [];
  for (const { pattern, name, place } of hits) {
    if (shown.some(({ words }) => pattern.test(words))) continue;
    const whole = searchedTexts()[place];
    const { index, 0: match } = pattern.exec(whole);
    const [start, end] = [Math.max(0, index - AROUND), index + match.length + AROUND];
    shown.push({
      name,
      words: `${start > 0 ? "…" : ""}${whole.slice(start, end)}${end < whole.length ? "…" : ""}`,
    });
  }
  return shown.map(({ name, words }) => html("span.hit", html("i", name), " ", isolated(marked(words))));
}

/** What a search of `episodes` could not see. */
function unsearched(episodes) {
  const isCut = (episode) =>
    episode.steps.length < episode.length ||
    episode.metadata.more > 0 ||
    passages(episode).some(({ place }) => report.texts.cut[place]);
  const count = patterns.length > 0 ? episodes.filter(isCut).length : 0;
  const advice = "What was cut is not searched here; “episodb search” reads whole texts.";
  return count > 0 ? `Texts or steps of ${plural(count, "episode")} were cut. ${advice}` : "";
}
