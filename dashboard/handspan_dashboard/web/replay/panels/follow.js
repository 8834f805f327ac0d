// Follow a fact: where it first appeared, who held it and passed it on, and where it was lost.
import { h } from "../../shared/dom.js";
import { duration } from "../../shared/format.js";
import { icon } from "../../shared/icons.js";
import { chip, empty } from "../../shared/marks.js";
import { lazyList } from "../text/lazy-list.js";
import { textBlock } from "../text/text.js";
import { absent } from "./parts.js";

const SHAPES = {
  "tool-result": "tool",
  handoff: "handoff",
  received: "handoff",
  answer: "answer",
  brief: "agent",
  task: "agent",
};
const ENDS = new Set(["handoff", "received", "answer"]);
const INVENTIONS = new Set(["reply", "handoff", "answer"]);

function describe(model, { place, run, step, calls, isLoss }) {
  const name = run?.name ?? "the session";
  const parent = model.runById.get(run?.parent)?.name ?? "its parent";
  const span = calls.length > 1 ? `${calls[0].label} to ${calls.at(-1).label}` : step?.label;
  if (isLoss) {
    return (
      {
        window: `Gone from the window of ${name} at ${span}`,
        received: `Lost between ${name} and ${parent}`,
        answer: `Not in the answer of ${name}`,
      }[place] ?? `Left out of the handoff of ${name}`
    );
  }
  return {
    task: `In the task of ${name}`,
    system: `In the system prompt of ${name}`,
    brief: `Sent down by ${parent} in the brief of ${name}`,
    "tool-result": `Returned to ${name} by ${step?.label}`,
    reply: `Written by ${name} at ${span}`,
    window: `In the window of ${name} at ${span}`,
    handoff: `Passed on by ${name} in its handoff`,
    received: `Received by ${parent} from ${name}`,
    answer: `In the answer of ${name}`,
  }[place];
}

/** In order of time, with each agent's unbroken run of windows as one stop. */
function stops(model, { sightings, losses }) {
  const all = [...sightings, ...losses.map((loss) => ({ ...loss, isLoss: true }))].sort(
    (a, b) => a.at - b.at,
  );
  const held = new Map();
  const list = [];
  for (const sighting of all) {
    const run = model.runById.get(sighting.run);
    const step = model.stepById.get(sighting.step);
    const isWindow = sighting.place === "window" && !sighting.isLoss;
    if (isWindow && held.get(run)?.calls.at(-1)?.call === step?.call - 1) {
      held.get(run).calls.push(step);
      continue;
    }
    list.push({ ...sighting, run, step, calls: [step] });
    if (isWindow) held.set(run, list.at(-1));
  }
  return list;
}

function stopItem({ model, cursor, source }, stop, index) {
  const target = (ENDS.has(stop.place) && stop.run?.ending) || stop.step;
  const panel = target?.kind === "model" ? "window" : "handoff";
  return h(
    "article.stop",
    { class: stop.isLoss ? "warning" : "note" },
    h("span.dot", icon(stop.isLoss ? "removed" : (SHAPES[stop.place] ?? "model"))),
    h(
      ".grow",
      h(
        ".row.wrap",
        h(
          "button.place",
          { onclick: () => cursor.go(target, { panel, quote: cursor.fact }) },
          describe(model, stop),
        ),
        index === 0 && chip("note", "First appeared", "answer"),
        index === 0 && INVENTIONS.has(stop.place) && chip("warning", "No input held it"),
        stop.isLoss && chip("warning", "Lost"),
        h("span.end.small.muted", duration(stop.at)),
      ),
      !stop.isLoss &&
        stop.place !== "window" &&
        stop.quote &&
        textBlock(source, stop.quote, { quotes: [cursor.fact] }),
    ),
  );
}

export const followPanel = {
  name: "follow",
  title: "Follow a fact",
  needs: ({ cursor }) => cursor.fact && ["trail", cursor.fact],
  key: ({ cursor }) => cursor.fact,

  draw(replay, trail) {
    const { cursor, model } = replay;
    const input = h("input.grow", {
      value: cursor.fact,
      maxlength: 500,
      "aria-label": "Fact to follow",
      placeholder: "A number, a name, an id or a phrase",
    });
    const onkeydown = (event) =>
      event.key === "Enter" && !event.isComposing && cursor.follow(input.value);
    let content = empty(
      "Follow a fact through the session",
      "Type it above, click a claim in a handoff, or select text in any panel and press f.",
    );
    if (trail?.sightings.length)
      content = lazyList(stops(model, trail), (stop, index) => stopItem(replay, stop, index));
    else if (trail)
      content = empty(
        "It appears nowhere",
        `No recorded task, window, tool result or handoff holds “${cursor.fact}”.`,
      );
    return h(
      "section.pane.narrow",
      { tabindex: 0, "aria-label": "Trail" },
      h(
        ".row.ask",
        h(".row.grow.field", { onkeydown }, icon("search"), input),
        h("button.button", { onclick: () => cursor.follow(input.value) }, "Follow"),
      ),
      content,
      trail?.literal &&
        absent(
          "A saved replay matches typed text exactly. The dashboard also finds it in other forms.",
        ),
    );
  },
};
