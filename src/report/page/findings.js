// Where failed runs part from successful ones, and how the runs of each task went.

/** The runs of a finding, the argument in which they differ, and a link to both side by side. */
function evidence({ failed, successful, similar, call, argument, error }) {
  const [run, other] = [failed, successful].map((place) => report.episodes[place?.episode]);
  const value = (place, tag) => (has(place) ? isolated(html(tag, text(place))) : "nothing");
  const [path, own, theirs] = argument ?? [];
  return [
    html(
      "p",
      runLink(run, failed.step),
      other
        ? [" against ", runLink(other, successful.step), similar && ", of a similar task"]
        : " against a run that is not in this report",
      other && [
        " · ",
        link(
          comparing(run, other),
          { "aria-label": `Compare ${text(run.id)} with ${text(other.id)}` },
          "Compare",
        ),
      ],
    ),
    [call, error].filter(has).map((place) => html("p.values", isolated(text(place)))),
    argument &&
      html(
        "p.values",
        text(path) && [isolated(text(path)), ": "],
        value(own, "del"),
        " instead of ",
        value(theirs, "ins"),
      ),
  ];
}

function divergence({ summary, count, tasks, runs }, index) {
  const head = [
    html("b.tally", plural(count, "run")),
    " ",
    text(summary),
    html("span.note", ` · ${plural(tasks, "task")}`),
  ];
  const cases = () => [
    paged("ol.cases", runs, (run) => html("li", evidence(run)), 3),
    runs.length < count && html("p.note", `This report leaves out ${plural(count - runs.length, "run")}.`),
  ];
  return html("li", details(head, cases, index === 0));
}

function divergences() {
  const [{ judged, succeeded }, { compared, divergences: all }] = [report.totals, findings];
  if (judged === succeeded) return null;
  const counts = `${grouped(judged - succeeded)} of ${plural(judged, "judged episode")} did not succeed.`;
  const note =
    compared > 0
      ? `${grouped(compared)} could be compared with a successful run. ` +
        "Each counts once, under its likeliest cause, which is a lead and not a proof."
      : "None has a successful run of its task to compare with. " +
        "“--task-key” names the metadata that runs of one task share.";
  return card(
    "Where failed runs part from successful ones",
    `${counts} ${note}`,
    paged("ol.divergences", all.items, (one) => divergence(one, all.items.indexOf(one)), 10),
    all.more > 0 && html("p.note", `“episodb diagnose” has ${grouped(all.more)} more.`),
  );
}

function tasks() {
  const rate = ({ outcomes: { succeeded, judged } }) => (judged > 0 ? succeeded / judged : 2);
  const run = (episode) => {
    const name = `${text(episode.id)}: ${nameOf(episode.result)}`;
    const attributes = { class: `sign ${episode.result}`, title: name, "aria-label": name };
    return link(showing(episode), attributes, OUTCOMES[episode.result]);
  };
  const row = ({ name, runs }) => html("li", isolated(text(name)), html("span", runs.map(run)));
  const all = findings.tasks.toSorted((a, b) => rate(a) - rate(b));
  const unsolved = all.filter((task) => rate(task) === 0).length;
  const note = `${plural(all.length, "task")} with several runs, of which ${grouped(unsolved)} only failed.`;
  return all.length > 0 && card("Runs by task", note, paged("ol.tasks", all, row, 8));
}
