// States and goals: what changed, and how each part of a goal fared.

const fact = (key, ...value) => html("div.fact", html("span.key", text(key)), html("span", value));

function thing({ name, attributes }, sign) {
  const facts = few(attributes, ([key, value]) => fact(key, isolated(text(value))));
  return html("div.thing", html("b", sign, text(name)), html("div", facts));
}

function change({ appeared, vanished, changed }, index, all) {
  if (appeared) return thing(appeared, html("span.succeeded", "+ "));
  if (vanished) return thing(vanished, html("span.failed", "− "));
  const [before, after] = [text(changed.before), text(changed.after)];
  const arrow = has(changed.before) && has(changed.after) && html("span.note", " → ");
  const values = [
    before && isolated(difference(before, after, "del")),
    arrow,
    after && isolated(difference(after, before, "ins")),
  ];
  const isNamed = all[index - 1]?.changed?.name === changed.name;
  return html("div.thing", html("b", !isNamed && text(changed.name)), fact(changed.key, values));
}

function branch({ wanted, found, keys, score, met }) {
  const [want, got] = [text(wanted[1]), text(found?.[1])];
  const line = (verb, kind, ...rest) => html("div.branch", html(`span.note.${kind}`, verb), rest);
  const isSame = found?.[0] === wanted[0] && want === got;
  if (!found)
    return line(met ? "✓ meets" : "✗ lacks", met ? "succeeded" : "failed", fact(wanted[0], isolated(want)));
  if (met || isSame) {
    const wish = !isSame && html("span.note", " (for ", isolated(want), ")");
    return line("✓ has", "succeeded", fact(found[0], isolated(got), wish));
  }
  const figures = (found[0] === wanted[0] ? "" : `keys ${keys.toFixed(2)}, `) + `values ${score.toFixed(2)}`;
  const remark = html("span.note", ` (${figures})`);
  return [
    line("✗ wants", "failed", fact(wanted[0], isolated(difference(want, got, "ins")))),
    line("has", "unknown", fact(found[0], isolated(difference(got, want, "del")), remark)),
  ];
}

function route({ name, found, names, score, met, attributes }) {
  const kind = met ? "succeeded" : attributes.items.some((one) => one.met) ? "partial" : "unknown";
  const target = !has(found)
    ? " → no object"
    : found !== name && [" → ", isolated(text(found)), ` (names ${names.toFixed(2)})`];
  const figure = html(`span.score.${kind}`, `${OUTCOMES[kind]} ${score.toFixed(3)}`);
  return html(
    "div.route",
    html("div", figure, html("b", isolated(text(name))), target),
    few(attributes, branch),
  );
}

function scoring({ reward, gain, routes }, labels) {
  const [weakest] = routes.items.filter(({ met }) => !met).sort((a, b) => a.score - b.score);
  const remarks = [weakest && routes.more === 0 && `furthest from the goal: ${text(weakest.name)}`, labels];
  const summary = [
    html("b", `reward ${reward.toFixed(3)}`),
    Math.abs(gain) >= 0.0005 && html(`span.gain.${gain > 0 ? "succeeded" : "failed"}`, signed(gain)),
    remarks.flat().map((remark) => remark && html("span.note", " · ", isolated(remark))),
  ];
  return details(summary, () =>
    html("div.panel", routes.items.length > 0 ? few(routes, route) : "The goal is empty."),
  );
}

const goal = (objects) => few(objects, (one) => thing(one));

function world(step, isFirst) {
  const { items, more } = step.changes;
  if (isFirst)
    return details(`State: ${plural(items.length + more, "object")}`, () =>
      html(
        "div.panel",
        few(step.changes, ({ appeared }) => thing(appeared)),
      ),
    );
  return items.length > 0 && html("div.panel.changes", few(step.changes, change));
}
