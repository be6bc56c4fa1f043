// Charts. Lines are drawn in a stretched unit square, and labels are HTML, so that they fit any width.

/** Maps a range to 0–100. */
const scale = (low, high) => (value) => (high > low ? (100 * (value - low)) / (high - low) : 50);

function lines(series, x, y) {
  const line = ({ kind, points }) =>
    svg("polyline", {
      class: kind,
      points: points.map(([at, value]) => `${x(at)},${100 - y(value)}`).join(" "),
    });
  return svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    series.map(line),
  );
}

/** Rewards crowd near 1, so their axis begins just under the lowest. */
const rewardAxis = (rewards) => [Math.min(0.9, Math.floor(10 * lowest(rewards)) / 10), 1];

function sparkline(episode, axis) {
  const points = episode.scored.map((step) => [step.at, step.reward]);
  return html(
    "span.spark",
    lines([{ kind: episode.result, points }], scale(0, episode.length - 1), scale(...axis)),
  );
}

/** Each of `series` has a name, a kind and points. With `visit`, each point is a button that leads to its step. */
function lineChart(series, [low, high], last, ends, visit) {
  const [x, y] = [scale(0, last), scale(low, high)];
  const dot =
    ({ name, kind }) =>
    ([at, value]) => {
      const title = `Step ${at}: ${name} ${brief(value)}`;
      const style = `left:${x(at)}%;bottom:${y(value)}%`;
      const button = html(`button.dot.${kind}`, { title, "aria-label": title, style, tabindex: -1 });
      button.onclick = () => visit(at);
      return button;
    };
  return html(
    "figure.chart",
    html(
      "div.y",
      [high, (low + high) / 2, low].map((tick) => html("span", brief(tick))),
    ),
    html("div.plot", lines(series, x, y), visit && series.map((one) => one.points.map(dot(one)))),
    html("div.x", html("span", ends[0]), series.length > 1 && legend(series), html("span", ends[1])),
  );
}

function legend(series) {
  return html(
    "span.legend",
    series.map(({ name, kind }) => html(`span.${kind}`, name)),
  );
}

/** Each of `rows` has a label, a figure, and parts, each of which is a kind and a size. */
function bars(rows) {
  const widest = highest(rows.map(({ parts }) => parts.reduce((sum, [, size]) => sum + size, 0)));
  const part = ([kind, size]) => html(`i.${kind}`, { style: `width:${(100 * size) / widest}%` });
  const row = ({ label, figure, parts }) => [
    html("span.label", label),
    html("span.bar", parts.map(part)),
    html("span.figure", figure),
  ];
  return html("div.bars", rows.map(row));
}
