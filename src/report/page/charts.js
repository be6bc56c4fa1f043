// Charts. Lines are drawn in a stretched unit square, and labels are HTML, so that they fit any width.

/** Maps a range to 0–100. */
const scale = (low, high) => (value) => (high > low ? (100 * (value - low)) / (high - low) : 50);

/** A point is a position, a value and a stretch. No line joins two stretches, and a lone point is a dot. */
function polylines(series, x, y) {
  const line = (kind, points) =>
    svg("polyline", {
      class: kind,
      points: [points[0], ...points].map(([at, value]) => `${x(at)},${100 - y(value)}`).join(" "),
    });
  const stretches = ({ kind, points }) =>
    [...groups(points, ([, , stretch]) => stretch).values()].map((stretch) => line(kind, stretch));
  return svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true },
    series.map(stretches),
  );
}

const pointsOf = (episode, field) =>
  episode.steps.filter((step) => has(step[field])).map((step) => [step.at, step[field], step.stretch]);

/** Rewards crowd near 1, so their axis begins just under the lowest. */
const rewardAxis = (rewards) => [Math.min(0.9, Math.floor(10 * lowest(rewards)) / 10), 1];

function sparkline(episode, axis) {
  const series = [{ kind: episode.result, points: pointsOf(episode, "reward") }];
  return html("span.spark", polylines(series, scale(0, episode.length - 1), scale(...axis)));
}

/** Tab stops at one of the buttons, and the arrow keys move among them. */
function roving(buttons, label) {
  const group = html("div", { role: "toolbar", "aria-label": label }, buttons);
  buttons.forEach((one, index) => (one.tabIndex = index > 0 ? -1 : 0));
  group.onkeydown = (event) => {
    const at = buttons.indexOf(event.target);
    const next =
      buttons[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: buttons.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    buttons.forEach((one) => (one.tabIndex = one === next ? 0 : -1));
    next.focus();
  };
  return group;
}

/**
 * Each of `series` has a name, a kind and points. With `visit`, each point is a button that leads to its
 * step.
 */
function lineChart(series, [low, high], last, ends, visit) {
  const [x, y] = [scale(0, last), scale(low, high)];
  const dot =
    ({ name, kind }) =>
    ([at, value]) => {
      const title = `Step ${at}: ${name} ${brief(value)}`;
      const style = `left:${x(at)}%;bottom:${y(value)}%`;
      return button(`dot.${kind}`, () => visit(at), { title, "aria-label": title, style });
    };
  const dots =
    visit &&
    roving(
      series.flatMap((one) => one.points.map(dot(one))),
      "Steps, by the arrow keys",
    );
  return html(
    "figure.chart",
    html(
      "div.y",
      [high, (low + high) / 2, low].map((tick) => html("span", brief(tick))),
    ),
    html("div.plot", polylines(series, x, y), dots),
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
    html("span", label),
    html("span.bar", parts.map(part)),
    html("span.figure", figure),
  ];
  return html("div.bars", rows.map(row));
}
