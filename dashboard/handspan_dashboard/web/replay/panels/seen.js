// What the agent saw: each tool result, with the failures and findings that it did not pass up.
import { h } from "../../shared/dom.js";
import { plural } from "../../shared/format.js";
import { chip, mark } from "../../shared/marks.js";
import { lazyList } from "../text/lazy-list.js";
import { marksFor } from "../text/matching.js";
import { textBlock } from "../text/text.js";
import { absent, link, pane, quotesAt } from "./parts.js";

const OUTCOMES = {
  hidden: ["error", "Failed, and never reported"],
  recovered: ["quiet", "Failed, then recovered"],
  disclosed: ["quiet", "Failed, and reported"],
  harmless: ["quiet", "Failed, to no harm"],
};

const isSuspect = (call) => call.outcome === "hidden" || call.findings?.some(({ kept }) => !kept);

const revealers = new WeakMap();

function toolCall(replay, run, call) {
  const { cursor, model, source } = replay;
  const children = (call.children ?? []).map((id) => model.runById.get(id)).filter(Boolean);
  const dropped = (call.findings ?? []).filter((finding) => !finding.kept);
  const quotes = quotesAt(
    replay,
    call.step,
    model.stepById.get(call.step)?.span,
    ...(call.children ?? []),
  );
  const childTone = children
    .map((child) => child.step.tone)
    .find((tone) => tone && tone !== "note");
  const [tone, state] = call.failed
    ? ["error", "failed"]
    : childTone
      ? [childTone, "has findings"]
      : call.result === undefined
        ? ["quiet", "no result"]
        : ["good", "returned"];
  const args = call.arguments && source.known(call.arguments).slice(0, 300);
  return h(
    "article.call",
    { "data-step": call.step },
    h(
      ".row",
      mark(tone, state),
      h("button.name.clip", { onclick: () => cursor.open(call.step) }, call.name),
      children.length > 0
        ? children
            .slice(0, 3)
            .map((child) =>
              link(`→ ${child.name}`, () => cursor.open((child.ending ?? child.step).id)),
            )
        : args !== "{}" && h("code.clip.muted.grow", { title: args }, args),
    ),
    call.result === undefined
      ? absent(
          call.pending
            ? "It was asked for, and nothing shows that it ran."
            : "No result was recorded.",
        )
      : textBlock(source, call.result, {
          limit: 280,
          quotes,
          marks: marksFor(
            source.known(call.result).slice(0, 20_000),
            dropped.map(({ quote }) => quote),
            "dropped",
          ),
        }),
    call.outcome &&
      h("p", chip(...OUTCOMES[call.outcome], call.outcome === "hidden" ? "error" : "note")),
    dropped.map(({ quote }) =>
      h(
        ".dropped-note",
        chip("warning", run.parent ? "Never reached its parent" : "Not in the answer"),
        h(
          "button.link.small",
          { title: "Follow this fact", onclick: () => cursor.follow(quote) },
          quote,
        ),
      ),
    ),
  );
}

/** A tool call or a delegation that began and has not ended. */
function openCall({ cursor, model }, run, { name, child }) {
  const isRunning = run.status === "running";
  return h(
    "article.call",
    h(
      ".row",
      mark(isRunning ? "running" : "warning", "no result"),
      child
        ? link(`→ ${name}`, () => cursor.open(model.runById.get(child).step.id))
        : h("span.name.clip", name),
    ),
    absent(isRunning ? "It began, and has not returned yet." : "It began, and never returned."),
  );
}

export function seenPane(replay, run, { seen, unreturned }) {
  const failures = seen.filter((call) => call.failed).length;
  const aside = [plural(seen.length, "tool call"), failures && `${failures} failed`]
    .filter(Boolean)
    .join(", ");
  const indexOf = (id) => seen.findIndex((call) => call.step === id);
  const listAround = (index) => lazyList(seen, (call) => toolCall(replay, run, call), index);
  const cited = (replay.cursor.finding?.evidence ?? [])
    .map(({ step }) => indexOf(step))
    .find((index) => index >= 0);
  const element = pane(
    "What it saw",
    seen.length > 0 && aside,
    unreturned.map((call) => openCall(replay, run, call)),
    seen.length
      ? listAround(cited ?? seen.findIndex(isSuspect))
      : unreturned.length === 0 && absent("It called no tool."),
  );
  revealers.set(
    element,
    (id) => indexOf(id) >= 0 && element.lastChild.replaceWith(listAround(indexOf(id))),
  );
  return element;
}

export function showCurrentCall({ cursor }, body) {
  const element = body.querySelectorAll(".pane")[1];
  if (!element) return;
  const find = () =>
    [...element.querySelectorAll(".call")].find((call) => call.dataset.step === cursor.step.id);
  if (!find()) revealers.get(element)(cursor.step.id);
  const [current, earlier] = [find(), element.querySelector(".current")];
  if (current === earlier) return;
  earlier?.classList.remove("current");
  current?.classList.add("current");
  current?.scrollIntoView({ block: "nearest" });
}
