// The table of tools, and the steps behind each of its figures.

const callsOf = (tool, episode) =>
  episode.acts.filter((act) => act.kind !== "reply" && act.tool === tool.name);
const allCalls = (tool) => report.episodes.flatMap((episode) => callsOf(tool, episode));

function toolRows(tool) {
  const name = text(tool.name);
  const figure = (show, words, label) =>
    link({ tool: name, show }, { "aria-label": `${words} ${label} ${name}` }, words);
  const success = (show, { succeeded, judged, episodes }) =>
    episodes === 0
      ? "–"
      : judged === 0
        ? figure(show, grouped(episodes), `episodes ${show}`)
        : [
            figure(show, percent(succeeded / judged), `success ${show}`),
            html("span.note", ` of ${grouped(judged)}`),
          ];
  const errors = [
    tool.errors + tool.unclear > 0 ? figure("errors", percent(tool.errors / tool.calls), "errors of") : "0%",
    tool.unclear > 0 && html("span.note", ` ${grouped(tool.unclear)} unclear`),
  ];
  const cells = [
    figure("calls", grouped(tool.calls), "calls of"),
    errors,
    success("with", tool.used),
    success("without", tool.unused),
  ];
  const error = ({ message, count, outcomes }) =>
    html(
      "tr.errors",
      html(
        "td",
        { colspan: 5 },
        link({ tool: name, error: text(message) }, `${grouped(count)} × `, isolated(text(message))),
        outcomes.judged > 0 &&
          html(
            "span.note",
            ` · ${percent(outcomes.succeeded / outcomes.judged)} ✓ of ${plural(outcomes.judged, "episode")}`,
          ),
      ),
    );
  return html(
    "tbody",
    html(
      "tr",
      html("th", { scope: "row" }, name || "(none)"),
      cells.map((cell) => html("td", cell)),
    ),
    tool.commonest.map(error),
  );
}

function toolTable() {
  const { items, more } = findings.tools;
  const isJudged = report.totals.judged > 0;
  const titles = ["Tool", "Calls", "Errors", isJudged ? "Success with" : "Episodes with", "Without"];
  const note = [
    "A command counts under its first word.",
    isJudged && " Harder tasks may need other tools, so a low rate need not be the tool's fault.",
    items.some(({ unclear }) => unclear > 0) &&
      " A call is unclear if it shares an error with parallel ones.",
  ];
  const head = html(
    "thead",
    html(
      "tr",
      titles.map((title) => html("th", { scope: "col" }, title)),
    ),
  );
  const rest = more > 0 && html("p.note", `“episodb diagnose” has ${plural(more, "more tool")}.`);
  return items.length > 0 && card("Tools", note, html("table", head, items.map(toolRows)), rest);
}

/** What lies behind one figure: its title, how many there are in all, and those in the page. */
function selection(tool, { show, error }) {
  const name = text(tool.name);
  if (has(error)) {
    const { count, calls } = tool.commonest.find(({ message }) => text(message) === error) ?? {
      count: 0,
      calls: [],
    };
    return { title: `${name}: ${error}`, count, acts: calls.map(actAt).filter(Boolean) };
  }
  if (show === "errors") {
    const acts = allCalls(tool).filter(({ rejected }) => rejected !== false);
    return { title: `Errors of ${name}`, count: tool.errors + tool.unclear, acts };
  }
  if (show !== "with" && show !== "without")
    return { title: `Calls of ${name}`, count: tool.calls, acts: allCalls(tool) };
  // One whose steps are not all here may have called it in those that are left out.
  const fits = (episode) =>
    callsOf(tool, episode).length > 0
      ? show === "with"
      : show === "without" && episode.steps.length === episode.length;
  const count = (show === "with" ? tool.used : tool.unused).episodes;
  return { title: `Episodes ${show} ${name}`, count, episodes: report.episodes.filter(fits) };
}

function toolView(tool) {
  const { title, count, acts, episodes } = selection(tool, chosen);
  const call = (one) => html("li", html("p", runLink(one.episode, one.step.at)), answered(one));
  const run = (episode) =>
    html(
      "li",
      runLink(episode, callsOf(tool, episode)[0]?.step.at),
      html("p.note", text(episode.task).slice(0, 200)),
    );
  const absent = count - (acts ?? episodes).length;
  return [
    trail("Tools"),
    html(title.length > 60 ? "h1.long" : "h1", title),
    html(
      "p.note",
      plural(count, acts ? "call" : "episode"),
      absent > 0 && `, of which this report leaves out ${grouped(absent)}`,
    ),
    paged("ol.calls", acts ?? episodes, acts ? call : run, 50),
  ];
}
