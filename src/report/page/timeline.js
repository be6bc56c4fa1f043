// One episode, step by step.

/** A score this high is 1 but for rounding. */
const MET = 0.999999;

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

const fact = (key, ...value) => html("div.fact", html("span.key", text(key)), html("span", value));

function thing({ name, attributes }, sign) {
  const facts = few(attributes, ([key, value]) => fact(key, text(value)));
  return html("div.thing", html("b", sign, text(name)), html("div", facts));
}

function change({ appeared, vanished, changed }, index, all) {
  if (appeared) return thing(appeared, html("span.succeeded", "+ "));
  if (vanished) return thing(vanished, html("span.failed", "− "));
  const [before, after] = [text(changed.before), text(changed.after)];
  const arrow = has(changed.before) && has(changed.after) && html("span.note", " → ");
  const values = [
    before && difference(before, after, "del"),
    arrow,
    after && difference(after, before, "ins"),
  ];
  const isNamed = all[index - 1]?.changed?.name === changed.name;
  return html("div.thing", html("b", !isNamed && text(changed.name)), fact(changed.key, values));
}

/** A disclosure whose contents are made when it is first opened. */
function details(summary, contents) {
  const element = html("details", html("summary", summary));
  element.addEventListener("toggle", () => element.append(html("div.panel", contents())), { once: true });
  return element;
}

function branch({ wanted, found, keys, score }) {
  const [want, got] = [text(wanted[1]), text(found?.[1])];
  const line = (verb, ...rest) => html("div.branch", html("span.note", verb), rest);
  const figures =
    found && (found[0] === wanted[0] ? "" : `keys ${keys.toFixed(2)}, `) + `values ${score.toFixed(2)}`;
  if (!found) return line(score >= MET ? "meets" : "lacks", fact(wanted[0], want));
  if (found[0] === wanted[0] && want === got) return line("has", fact(found[0], got));
  return [
    line("wants", fact(wanted[0], difference(want, got, "ins"))),
    line("has", fact(found[0], difference(got, want, "del"), html("span.note", ` (${figures})`))),
  ];
}

function route({ name, found, names, score, attributes }) {
  const kind = score >= MET ? "succeeded" : "unknown";
  const target = !has(found)
    ? " → no object"
    : found !== name && ` → ${text(found)} (names ${names.toFixed(2)})`;
  const head = html(
    "div",
    html(`span.score.${kind}`, `${OUTCOMES[kind]} ${score.toFixed(3)}`),
    html("b", text(name)),
    target,
  );
  return html("div.route", head, few(attributes, branch));
}

function scoring({ reward, gain, routes }, labels) {
  const weakest = routes.items.reduce((worst, one) => (one.score < worst.score ? one : worst), {
    score: MET,
  });
  const remarks = [
    has(weakest.name) && routes.more === 0 && `furthest from the goal: ${text(weakest.name)}`,
    labels,
  ];
  const summary = [
    html("b", `reward ${reward.toFixed(3)}`),
    Math.abs(gain) >= 0.0005 && html(`span.gain.${gain > 0 ? "succeeded" : "failed"}`, signed(gain)),
    remarks.flat().map((remark) => remark && html("span.note", ` · ${remark}`)),
  ];
  return details(summary, () => (routes.items.length > 0 ? few(routes, route) : "The goal is empty."));
}

function world(step, isFirst) {
  const { items, more } = step.changes;
  if (isFirst)
    return details(`State: ${plural(items.length + more, "object")}`, () =>
      few(step.changes, ({ appeared }) => thing(appeared)),
    );
  return items.length > 0 && html("div.panel.changes", few(step.changes, change));
}

function moment(step, isFirstState, isFirstStep) {
  const passage = (kind, place) =>
    has(place) && html(`p.passage.${kind}`, { dir: "auto" }, marked(text(place)));
  const labels = [
    has(step.paid) && step.paid !== 0 && `environment's reward ${brief(step.paid)}`,
    has(step.label) && `labelled progress ${step.label.toFixed(2)}`,
  ].filter(Boolean);
  const parts = [
    passage("seen", step.seen),
    step.goal &&
      !isFirstStep &&
      html(
        "div.panel",
        html("h3", "The goal from here on"),
        few(step.goal, (one) => thing(one)),
      ),
    step.changes && world(step, isFirstState),
    has(step.reward) ? scoring(step, labels) : labels.length > 0 && html("p.note", labels.join(" · ")),
    passage("thought", step.thought),
    passage("action", step.action),
  ];
  const body = parts.some(Boolean) ? parts : html("p.note", "No text.");
  return html(
    "li.step",
    { id: `step-${step.at}`, tabindex: -1 },
    html("span.number", String(step.at)),
    html("div.body", body),
  );
}

function curves(episode) {
  const seriesOf = (name, kind) => ({
    name,
    kind,
    points: episode.steps.filter((step) => has(step[kind])).map((step) => [step.at, step[kind]]),
  });
  const values = (series) => series.flatMap(({ points }) => points.map(([, value]) => value));
  const visit = (at) => {
    byId(`step-${at}`).focus({ preventScroll: true });
    byId(`step-${at}`).scrollIntoView({ block: "center" });
  };
  const last = episode.length - 1;
  const chart = (title, series, axis) =>
    card(title, "", lineChart(series, axis(values(series)), last, ["step 0", `step ${last}`], visit));
  const given = [seriesOf("labelled progress", "label"), seriesOf("environment's reward", "paid")].filter(
    ({ points }) => points.length > 1,
  );
  return [
    episode.scored.length > 0 && chart("Reward toward the goal", [seriesOf("reward", "reward")], rewardAxis),
    given.length > 0 &&
      chart(`As recorded${given.length > 1 ? "" : `: ${given[0].name}`}`, given, (all) => [
        Math.min(0, lowest(all)),
        Math.max(1, highest(all)),
      ]),
  ];
}

function timeline(episode) {
  const { steps, result, outcome } = episode;
  const verdict = { succeeded: report.full === 1 ? "succeeded" : "the best", unknown: "so far" }[result] ?? result;
  const chips = [
    has(outcome) && html(`span.chip.${result}`, `${OUTCOMES[result]} ${verdict}, outcome ${brief(outcome)}`),
    [plural(episode.length, "step"), episode.unfinished && "unfinished", episode.started].map(
      (words) => words && html("span.chip", words),
    ),
    few(episode.metadata, ([key, value]) =>
      html("span.chip", html("span.note", text(key), " "), text(value)),
    ),
  ];
  const gap = (before, next) => {
    const missing = next - (before?.at ?? -1) - 1;
    return missing > 0 && html("li.gap", `${plural(missing, "step")} left out. “episodb show” has them all.`);
  };
  const firstState = steps.find((step) => step.changes);
  const task = text(episode.task);
  return [
    html("p.note", html("a", { href: "#" }, "Overview"), " / ", text(episode.id)),
    html(
      task.length > 120 ? "h1.passage.long" : "h1.passage",
      { dir: "auto" },
      marked(task || text(episode.id)),
    ),
    html("div.chips", chips),
    html("div.cards", curves(episode)),
    steps[0]?.goal &&
      card(
        "Goal",
        "",
        few(steps[0].goal, (one) => thing(one)),
      ),
    html(
      "ol.timeline",
      steps.map((step, index) => [
        gap(steps[index - 1], step.at),
        moment(step, step === firstState, index === 0),
      ]),
      gap(steps.at(-1), episode.length),
    ),
  ];
}
