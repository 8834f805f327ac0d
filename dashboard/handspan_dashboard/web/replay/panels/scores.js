// A score with its parts: limits as bars, and obligations as a checklist.
import { h } from "../../shared/dom.js";
import { cost, count, duration, score as formatScore } from "../../shared/format.js";
import { chip, meter, scoreTone } from "../../shared/marks.js";
import { absent, group, item, link } from "./parts.js";

const LIMITS = {
  tokens: "Tokens",
  window_tokens: "Largest window",
  iterations: "Model calls",
  tool_calls: "Tool calls",
  seconds: "Time",
  cost_usd: "Cost",
  handoff_tokens: "Handoff tokens",
  shared_iterations: "Model calls, whole tree",
  shared_tokens: "Tokens, whole tree",
  shared_cost_usd: "Cost, whole tree",
  max_depth: "Depth",
  max_concurrent: "Children at once",
};

const progressOf = new WeakMap();

function amount(name, value) {
  if (name === "seconds") return duration(value * 1000);
  return name.endsWith("cost_usd") ? cost(value) : count(value);
}

function scoreGroup(title, score, summary, content) {
  const isMeasured = score?.value !== undefined;
  return group(
    title,
    isMeasured &&
      h(
        "span.row",
        h("span.muted", summary),
        chip(scoreTone(score.value), formatScore(score.value)),
      ),
    !isMeasured && absent(`Not scored${score?.reason ? `: ${score.reason}` : ""}.`),
    content,
  );
}

function limit({ cursor, model }, run, part) {
  const name = LIMITS[part.name] ?? part.name;
  if (part.used === undefined || part.limit === undefined) {
    return h("li.small.muted", `${name}: ${part.detail ?? "not measured"}`);
  }
  const isOver = part.used > part.limit;
  const crossing = isOver && model.stepById.get(part.step);
  const element = h(
    "li.limit.small",
    h(
      ".row",
      name,
      h("span.so-far.muted"),
      h(
        "span.end",
        { class: isOver && "toned error" },
        `${amount(part.name, part.used)} of ${amount(part.name, part.limit)}`,
      ),
    ),
    meter(part.limit ? part.used / part.limit : Number(isOver), isOver ? "error" : "note"),
    crossing &&
      h(
        "p.toned.error",
        "Crossed at ",
        link(crossing.run === run ? crossing.label : model.nameOf(crossing), () =>
          cursor.open(crossing.id),
        ),
      ),
  );
  if (part.progress) progressOf.set(element, part);
  return element;
}

export const budget = (replay, run, score) =>
  scoreGroup(
    "Budget",
    score,
    "",
    h(
      "ul.items",
      (score?.parts ?? []).map((part) => limit(replay, run, part)),
    ),
  );

/** Shows how much of each limit was spent as of the cursor. */
export function showSpending({ cursor, model }, body) {
  for (const element of body.querySelectorAll(".limit")) {
    const part = progressOf.get(element);
    if (!part) continue;
    const isPast = ([id]) => model.stepById.get(id)?.index <= cursor.step.index;
    const isFinal = part.progress.every(isPast);
    const used = isFinal ? part.used : (part.progress.findLast(isPast)?.[1] ?? 0);
    element.querySelector(".so-far").textContent = isFinal
      ? ""
      : `${amount(part.name, used)} so far`;
    element
      .querySelector(".meter")
      .style.setProperty(
        "--so-far",
        `${part.used ? Math.min(1, used / Math.min(part.used, part.limit)) * 100 : 0}%`,
      );
  }
}

export function checklist(title, score) {
  const parts = (score?.parts ?? []).toSorted((a, b) => (a.value ?? 2) - (b.value ?? 2));
  const measured = parts.filter((part) => part.value !== undefined);
  const summary = measured.length
    ? `${measured.filter((part) => part.value >= 1).length} of ${measured.length} met`
    : "";
  return scoreGroup(
    title,
    score,
    summary,
    h(
      "ul.items.small",
      parts.map(({ name, value, detail }) => {
        const state = value === undefined ? "not measured" : value >= 1 ? "met" : "unmet";
        return item(
          scoreTone(value),
          state,
          h("span", { class: state === "unmet" && "strong" }, name),
          detail && h("span.muted", ` · ${detail}`),
        );
      }),
    ),
  );
}
