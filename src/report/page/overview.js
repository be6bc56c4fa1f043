// The first view: what the episodes have in common.

const MOST_ROWS = 8;

function tiles() {
  const { episodes, steps, judged, succeeded } = report.totals;
  const tile = (figure, label) => html("div.tile", html("b", figure), label);
  return html(
    "div.tiles",
    tile(grouped(episodes), episodes === 1 ? "episode" : "episodes"),
    tile(grouped(steps), steps === 1 ? "step" : "steps"),
    episodes > 0 && tile((steps / episodes).toFixed(1), "steps an episode"),
    judged > 0 &&
      tile(
        percent(succeeded / judged),
        judged < episodes ? `of ${grouped(judged)} judged ${SUCCEEDED}` : SUCCEEDED,
      ),
    has(report.totals.mean) && tile(brief(report.totals.mean), "mean outcome"),
  );
}

function omissions() {
  const [all, shown] = [report.totals.episodes, report.episodes.length];
  const cut = report.episodes.filter((episode) => episode.steps.length < episode.length);
  const steps = cut.reduce((sum, episode) => sum + episode.length - episode.steps.length, 0);
  const hasStates = report.episodes.some((episode) => episode.steps.some((step) => step.changes));
  const notes = [
    all < report.stored && `The filters leave out ${plural(report.stored - all, "episode")} of the file.`,
    shown < all &&
      `The list and the charts have only the last ${plural(shown, "episode")}, ` +
        `and leave out ${plural(all - shown, "earlier one")}. ` +
        "The figures above, the diagnosis and the tools count them all.",
    steps > 0 && `The timelines leave out ${plural(steps, "step")} of ${plural(cut.length, "long episode")}.`,
    hasStates && !has(report.model) && "The file has no model, so its states are shown but not scored.",
  ].filter(Boolean);
  return (
    notes.length > 0 &&
    html(
      "div.omissions",
      notes.map((note) => html("p", note)),
    )
  );
}

function outcomeRow(label, episodes) {
  const parts = Object.keys(OUTCOMES).map((kind) => [
    kind,
    episodes.filter(({ result }) => result === kind).length,
  ]);
  const { succeeded, unknown } = Object.fromEntries(parts);
  const judged = episodes.length - unknown;
  const rate = judged > 0 ? ` · ${percent(succeeded / judged)} ✓` : "";
  return { label, parts, figure: grouped(episodes.length) + rate };
}

/**
 * The reward at a `share` of the way from the first scored step to the last, unless that part is left out.
 */
function rewardAt({ scored }, share) {
  const at = scored[0].at + share * (scored.at(-1).at - scored[0].at);
  const [before, after] = [scored.findLast((step) => step.at <= at), scored.find((step) => step.at >= at)];
  if (before === after) return before.reward;
  const part = (at - before.at) / (after.at - before.at);
  return before.stretch === after.stretch ? before.reward + (after.reward - before.reward) * part : null;
}

function meanPoints(episodes) {
  let stretch = 0;
  const point = (_, at) => {
    const rewards = episodes.map((episode) => rewardAt(episode, at / 20)).filter(has);
    if (rewards.length === 0) stretch++;
    return rewards.length > 0 && [at, mean(rewards), stretch];
  };
  return Array.from({ length: 21 }, point).filter(Boolean);
}

function meanRewards() {
  const scored = groups(
    report.episodes.filter((episode) => episode.scored.length > 0),
    (episode) => episode.result,
  );
  const series = [...scored].map(([kind, episodes]) => ({
    kind,
    name: `${nameOf(kind)} (${episodes.length})`,
    points: meanPoints(episodes),
  }));
  const axis = rewardAxis(series.flatMap(({ points }) => points.map(([, reward]) => reward)));
  const note = `How close the states are to their goals, on average, by ${report.rule}.`;
  return (
    series.length > 0 && card("Reward from start to end", note, lineChart(series, axis, 20, ["start", "end"]))
  );
}

function lengths() {
  const sizes = report.episodes.map((episode) => episode.length);
  const [least, most] = [lowest(sizes), highest(sizes)];
  const width = Math.ceil((most - least + 1) / MOST_ROWS);
  const bins = groups(report.episodes, (episode) => Math.floor((episode.length - least) / width));
  const row = (_, bin) => {
    const first = least + bin * width;
    return outcomeRow(width > 1 ? `${first}–${first + width - 1}` : `${first}`, bins.get(bin) ?? []);
  };
  return card(
    "Episodes by their number of steps",
    "",
    bars(Array.from({ length: highest([...bins.keys()]) + 1 }, row)),
  );
}

const largest = (all) => [...all].sort((a, b) => b[1].length - a[1].length).slice(0, MOST_ROWS);

/** A card for each key whose values sort the episodes into a few groups. */
function metadata() {
  const entries = report.episodes.flatMap((episode) =>
    episode.metadata.items.map(([key, value]) => ({ key, value, episode })),
  );
  const keys = [...groups(entries, ({ key }) => key)].map(([key, all]) => [
    key,
    all.length,
    groups(all, ({ value }) => value),
  ]);
  const telling = keys.filter(
    ([, count, values]) => values.size > 1 && values.size <= Math.min(count / 3, 3 * MOST_ROWS),
  );
  return telling.slice(0, 4).map(([key, , values]) => {
    const rows = largest(values).map(([value, all]) =>
      outcomeRow(
        metadataLink("plain", key, value, text(value) || "(empty)"),
        all.map(({ episode }) => episode),
      ),
    );
    return card(
      `Episodes by ${text(key)}`,
      values.size > MOST_ROWS && `The ${MOST_ROWS} commonest of ${values.size}.`,
      bars(rows),
    );
  });
}

function overview() {
  const origin = has(report.model)
    ? `Texts are compared by ${text(report.model)}.`
    : "The file has no model.";
  const cards = report.episodes.length > 0 && [
    divergences(),
    toolTable(),
    html("div.cards", tasks(), meanRewards(), lengths(), metadata()),
  ];
  return [html("h1", text(report.name)), html("p.note", origin), tiles(), omissions(), cards];
}
