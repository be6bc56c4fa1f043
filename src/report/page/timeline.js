// One episode, step by step.

function moment(episode, step, isFirstState) {
  const labels = [
    has(step.paid) && step.paid !== 0 && `environment's reward ${brief(step.paid)}`,
    has(step.label) && `labelled progress ${step.label.toFixed(2)}`,
  ].filter(Boolean);
  const parts = [
    observation(step),
    step.goal &&
      step !== episode.steps[0] &&
      html("div.panel", html("b", "The goal from here on"), goal(step.goal)),
    step.changes && world(step, isFirstState),
    has(step.reward) ? scoring(step, labels) : labels.length > 0 && html("p.note", labels.join(" · ")),
    has(step.thought) && lines("thought", text(step.thought)),
    episode.finding?.failed.step === step.at && html("p.flag", "Here it parts from a successful run."),
    ...step.acts.map((one) => act(one)),
    sharedResult(step),
  ];
  const blank = html("p.note", step.at === episode.length - 1 ? "The episode ends." : "No text.");
  return html(
    "li.step",
    { id: `step-${step.at}`, tabindex: -1 },
    html("span.number", String(step.at)),
    html("div.body", parts.some(Boolean) ? parts : blank),
  );
}

function visit(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
}

function curves(episode) {
  const seriesOf = (name, kind) => ({ name, kind, points: pointsOf(episode, kind) });
  const values = (series) => series.flatMap(({ points }) => points.map(([, value]) => value));
  const toStep = (at) => visit(byId(`step-${at}`));
  const last = episode.length - 1;
  const chart = (title, series, axis) =>
    card(title, "", lineChart(series, axis(values(series)), last, ["step 0", `step ${last}`], toStep));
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

function otherRuns(episode) {
  const { name, runs, outcomes } = episode.group;
  const row = (run) =>
    html(
      "li",
      run === episode ? html("b", runName(run)) : runLink(run),
      html("span.note", plural(run.length, "step")),
      run === episode
        ? html("span.note", "this run")
        : link(comparing(episode, run), { "aria-label": `Compare with ${text(run.id)}` }, "Compare"),
    );
  const absent = outcomes.episodes - runs.length;
  const note = [
    outcomes.judged > 0 && `${grouped(outcomes.succeeded)} of ${grouped(outcomes.judged)} ${SUCCEEDED}. `,
    absent > 0 && `This report leaves out ${plural(absent, "run")}. `,
    text(name) !== text(episode.task) && isolated(text(name)),
  ];
  return card("Runs of this task", note, paged("ol.runs", runs, row, 8));
}

function chips(episode) {
  const { result, outcome } = episode;
  const verdict =
    { succeeded: report.full === 1 ? "succeeded" : "the best", unknown: "so far" }[result] ?? result;
  const facts = [plural(episode.length, "step"), episode.unfinished && "unfinished", episode.started];
  const pair = ([key, value]) =>
    metadataLink(
      "chip",
      key,
      value,
      html("span.note", isolated(marked(text(key))), " "),
      isolated(marked(text(value))),
    );
  return html(
    "div.chips",
    has(outcome) && html(`span.chip.${result}`, `${OUTCOMES[result]} ${verdict}, outcome ${brief(outcome)}`),
    facts.map((words) => words && html("span.chip", words)),
    few(episode.metadata, pair),
  );
}

function timeline(episode) {
  const { steps, finding } = episode;
  const gap = (before, next) => {
    const missing = next - (before?.at ?? -1) - 1;
    return missing > 0 && html("li.gap", `${plural(missing, "step")} left out. “episodb show” has them all.`);
  };
  const firstState = steps.find((step) => step.changes);
  const task = text(episode.task).trim() || text(episode.id);
  const isLong = task.length > 300;
  return [
    trail(isolated(marked(text(episode.id)))),
    html(
      task.length > 120 ? "h1.long" : "h1",
      { dir: "auto" },
      marked(isLong ? `${task.slice(0, 200)}…` : task),
    ),
    isLong && details("The whole task", () => html("div.panel.passage", marked(task)), isFound(task)),
    chips(episode),
    finding && html("div.callout", html("p", `This run ${text(finding.summary)}.`), evidence(finding)),
    html("div.cards", episode.group && otherRuns(episode), curves(episode)),
    steps[0]?.goal && card("Goal", "", goal(steps[0].goal)),
    html(
      "ol.timeline",
      steps.map((step, index) => [
        gap(steps[index - 1], step.at),
        moment(episode, step, step === firstState),
      ]),
      gap(steps.at(-1), episode.length),
    ),
  ];
}
