// Lining up the acts of two runs, for showing them side by side.

/** An act's single values by their paths. A reply or a command is one value. */
function valuesOf(act) {
  const values = new Map();
  const gather = (node, path) => {
    if (!node.items?.length) return values.set(path, has(node.string) ? `"${node.string}"` : preview(node));
    node.items.forEach(([key, item]) =>
      gather(item, node.isList ? `${path}[${key}]` : `${path && `${path}.`}${key}`),
    );
  };
  const source = report.texts.shown[act.text] ?? "";
  const json = act.kind === "call" && parsed(source.slice(argumentsStart(act)), Boolean(cutNote(act.text)));
  if (json) gather(json.node, "");
  else values.set("", source);
  return values.set("(cut)", cutNote(act.text));
}

const values = (act) => (act.values ??= valuesOf(act));

function differingPaths(one, other) {
  if (one.text === other.text) return [];
  const paths = new Set([...values(one).keys(), ...values(other).keys()]);
  return [...paths].filter((path) => values(one).get(path) !== values(other).get(path));
}

/** What it is worth to put two acts in one row. Replies are never worded alike, so they count for little. */
function affinity(one, other) {
  if (one.tool !== other.tool) return -Infinity;
  if (one.kind === "reply") return 0.1;
  let shared = 0;
  values(one).forEach((value, path) => (shared += values(other).get(path) === value));
  return 1 + shared / Math.max(values(one).size, values(other).size) + (one.rejected === other.rejected) / 4;
}

/**
 * Rows of an act from each list, or from just one, by Needleman and Wunsch's method. The `pinned` two share a
 * row.
 */
function aligned(left, right, pinned) {
  const worth = (i, j) =>
    left[i] === pinned[0] && right[j] === pinned[1] ? 1e4 : affinity(left[i], right[j]);
  const best = Array.from({ length: left.length + 1 }, () => new Float64Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i][j] = Math.max(best[i + 1][j + 1] + worth(i, j), best[i + 1][j], best[i][j + 1]);
    }
  }
  const rows = [];
  for (let [i, j] = [0, 0]; i < left.length || j < right.length;) {
    if (left[i] && right[j] && best[i][j] === best[i + 1][j + 1] + worth(i, j))
      rows.push([left[i++], right[j++]]);
    else if (left[i] && best[i][j] === best[i + 1][j]) rows.push([left[i++], null]);
    else rows.push([null, right[j++]]);
  }
  return rows;
}
