// Two runs side by side.

const [COMPARED_ACTS, SHOWN_PATHS] = [1000, 12];

const differs = ([one, other]) =>
  !one || !other || one.rejected !== other.rejected || differingPaths(one, other).length > 0;

/** The values of `one` that `other` does not have. */
function differingValues(one, other) {
  const paths = other?.tool === one.tool && one.kind !== "reply" ? differingPaths(one, other) : [];
  const tag = one.episode.result === "succeeded" ? "ins" : "del";
  const value = (path) => {
    const [own, theirs] = [one, other].map((act) => values(act).get(path));
    return own
      ? html("span.passage", { dir: "auto" }, difference(own, theirs ?? "", tag))
      : html("span.note", "nothing");
  };
  if (paths.length === 0) return undefined;
  if (one.kind === "command") return html("div.action", value(""));
  const field = (path) => html("div.field", html("span.key", path), value(path));
  const shown = { items: paths.slice(0, SHOWN_PATHS), more: paths.length - SHOWN_PATHS };
  return html("div.tree.differing", html("div.fields", few(shown, field)));
}

function side(one, other) {
  if (!one) return html("div.side", other.kind !== "reply" && html("span.note", "No such call here"));
  const { episode, step } = one;
  return html(
    "div.side",
    link(
      showing(episode, step.at),
      { "aria-label": `Step ${step.at} of ${text(episode.id)}` },
      String(step.at),
    ),
    answered(one, { isBrief: true, differing: differingValues(one, other) }),
  );
}

/** What sets the two sides of a row apart, in words. */
function describe([one, other]) {
  const act = one ?? other;
  const name = (run) => isolated(text(run.id));
  const [tool, path] = [isolated(text(act.tool)), one && other && differingPaths(one, other)[0]];
  if (act.kind === "reply") return ["the calls are the same, and the replies are not"];
  if (!one || !other) return ["only ", name(act.episode), " calls ", tool, ` here, at step ${act.step.at}`];
  if (one.tool !== other.tool) return [tool, " against ", isolated(text(other.tool))];
  return [tool, has(path) ? [" has a different ", isolated(path || "argument")] : " is rejected in only one"];
}

function comparison(left, right) {
  const runs = [left, right];
  const finding = runs
    .map((run) => run.finding)
    .find((one) => runs.includes(report.episodes[one?.successful?.episode]));
  const [failed, successful] = finding ? [finding.failed, finding.successful].map(actAt) : [];
  // Of a call that is extra or missing, the finding has the other run's next one too, which is no
  // counterpart.
  const telling = { extra: [failed], missing: [successful] }[finding?.kind] ?? [failed, successful];
  const pinned = runs.map((run) => telling.find((act) => act?.episode === run));
  const isPair = failed?.tool === successful?.tool || finding?.kind === "replaced";
  const rows = aligned(...runs.map(({ acts }) => acts.slice(0, COMPARED_ACTS)), isPair ? pinned : []);

  const first = rows.find((row) => (row[0] ?? row[1]).kind !== "reply" && differs(row)) ?? rows.find(differs);
  const gravest = telling[0] && rows.find((row) => row.includes(telling[0]));
  const flags = [
    first && { row: first, title: "First difference", words: () => describe(first) },
    gravest && {
      row: gravest,
      title: "Likeliest cause",
      words: () => [isolated(text(report.episodes[finding.failed.episode].id)), " ", text(finding.summary)],
    },
  ].filter(Boolean);
  const pair = (row, index) => {
    const own = flags.filter((flag) => flag.row === row);
    return html(
      own.length > 0 ? "li.pair.flagged" : "li.pair",
      { id: `row-${index}`, tabindex: -1 },
      own.map(({ title, words }) => html("p.flag", `${title}: `, words())),
      side(row[0], row[1]),
      side(row[1], row[0]),
    );
  };
  const signpost = ({ row, title, words }) =>
    html(
      "p",
      button("plain", () => visit(byId(`row-${rows.indexOf(row)}`)), title),
      ": ",
      words(),
      ".",
    );
  const isCut = runs.some((run) => run.steps.length < run.length || run.acts.length > COMPARED_ACTS);
  return [
    trail(link(showing(left), text(left.id)), " / Comparison"),
    html("h1", "Two runs side by side"),
    html("p.note", { dir: "auto" }, text(left.task).slice(0, 300)),
    html("div.callout", flags.length > 0 ? flags.map(signpost) : "The two runs did the same."),
    isCut && html("div.omissions", "Some steps are left out of this report, and so are not compared."),
    html(
      "div",
      html(
        "div.pair.heads",
        runs.map((run) => runLink(run)),
      ),
      html("ol", rows.map(pair)),
    ),
  ];
}
