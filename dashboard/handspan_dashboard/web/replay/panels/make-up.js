// What fills a window: one bar for this call, and a chart of every call of the run.
import { h } from "../../shared/dom.js";
import { count, percent } from "../../shared/format.js";
import { meter } from "../../shared/marks.js";
import { colour, ORIGINS } from "./messages.js";

const MAX_BARS = 40;

const segments = (call) =>
  Object.entries(call.makeUp).map(([origin, tokens]) =>
    h("i", {
      style: { ...colour(origin), flex: tokens },
      title: `${ORIGINS[origin]}: about ${count(tokens)} tokens`,
    }),
  );

export function makeUp(call) {
  return [
    h(".make-up", segments(call)),
    h(
      "ul.row.wrap.legend.small",
      { "aria-label": "Make-up" },
      Object.entries(call.makeUp).map(([origin, tokens]) =>
        h(
          "li",
          h("i", { style: colour(origin) }),
          `${ORIGINS[origin]} `,
          h("span.muted", count(tokens)),
        ),
      ),
    ),
  ];
}

export function against(name, tokens, limit) {
  const isOver = tokens > limit;
  const share = limit ? tokens / limit : 1;
  return h(
    ".gauge.small",
    h(
      "span",
      { class: isOver ? "toned error" : "muted" },
      `${share < 0.01 ? "Under 1%" : percent(share)} of ${name} (${count(limit)})`,
    ),
    meter(share, isOver ? "error" : "note"),
  );
}

/** A long run shows evenly spaced calls, with the current one among them. */
export function chart({ cursor }, calls, current, budget) {
  const stride = Math.ceil(calls.length / MAX_BARS);
  const peak = calls.reduce((most, call) => Math.max(most, call.tokens ?? 0), 1);
  const top = budget < peak * 1.5 ? Math.max(peak, budget) : peak;
  const bar = (call, index) =>
    (index - current) % stride === 0 &&
    h(
      ".slot",
      {
        class: index === current && "current",
        title: `Call ${index + 1}: ${count(call.tokens)} tokens`,
        onclick: () => cursor.open(call.step, { panel: "window" }),
      },
      h(".stacked", { style: { height: `${((call.tokens ?? 0) / top) * 100}%` } }, segments(call)),
    );
  return h(
    "figure.chart",
    { role: "img", "aria-label": `Window size by call, peaking at ${count(peak)} tokens` },
    h(
      ".plot",
      calls.map(bar),
      budget <= top &&
        h(".threshold", { style: { bottom: `${(budget / top) * 100}%` }, title: "Window budget" }),
    ),
    h("figcaption.row.small.muted", "Window by call", h("span.end", `peak ${count(peak)}`)),
  );
}
