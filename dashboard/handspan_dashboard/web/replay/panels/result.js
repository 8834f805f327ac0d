// What came up: the handoff with each claim tied to its source, and what the parent got of it.
import { h } from "../../shared/dom.js";
import { count, plural } from "../../shared/format.js";
import { icon } from "../../shared/icons.js";
import { chip } from "../../shared/marks.js";
import { marksFor } from "../text/matching.js";
import { textBlock } from "../text/text.js";
import { statusChip } from "../tree.js";
import { absent, group, item, link, pane, quotesAt } from "./parts.js";
import { checklist } from "./scores.js";

const VERDICTS = {
  unsupported: ["error", "No source"],
  contradicted: ["error", "Contradicted by"],
  supported: ["good", "From"],
  derived: ["good", "Derived"],
  unchecked: ["quiet", "Not checked"],
};
const MAX_LISTED = 60;

const toneOf = (claim) => VERDICTS[claim.verdict][0];

function openSource({ cursor, model }, { step, quote }) {
  const kind = model.stepById.get(step)?.kind;
  cursor.open(step, { quote, panel: kind === "model" ? "window" : "handoff" });
}

function claimMark(replay, claim) {
  const tone = toneOf(claim);
  const onclick = () =>
    tone === "good" && claim.source
      ? openSource(replay, claim.source)
      : replay.cursor.follow(claim.text);
  const title = claim.source
    ? `${claim.source.label}: ${claim.source.quote}`
    : VERDICTS[claim.verdict][1];
  // The list below offers the same links to the keyboard.
  const wrap = (content, isLast) =>
    h(
      "span.claim",
      { class: tone, title, onclick },
      content,
      isLast && tone === "error" && icon("error", claim.verdict),
    );
  return { start: claim.start, end: claim.end, wrap };
}

function claimItem(replay, claim) {
  const [tone, words] = VERDICTS[claim.verdict];
  return item(
    tone,
    claim.verdict,
    h(
      "button.fact",
      {
        class: tone === "error" && "strong",
        title: "Follow this fact",
        onclick: () => replay.cursor.follow(claim.text),
      },
      claim.text,
    ),
    h("span", { class: tone === "error" ? "toned error" : "muted" }, ` · ${words} `),
    claim.source && link(claim.source.label, () => openSource(replay, claim.source)),
    claim.note && h("span.muted", ` (${claim.note})`),
    claim.reachedAnswer && h("span.toned.error", " → reached the answer"),
  );
}

function claimList(replay, mentions) {
  const claims = [
    ...new Map(mentions.map((claim) => [`${claim.verdict} ${claim.text}`, claim])).values(),
  ];
  const order = Object.keys(VERDICTS);
  const sorted = claims.toSorted((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict));
  const failing = claims.filter((claim) => toneOf(claim) === "error").length;
  return group(
    "Claims",
    h("span.muted", failing ? `${failing} unsupported` : plural(claims.length, "claim")),
    h(
      "ul.items.small",
      sorted.slice(0, MAX_LISTED).map((claim) => claimItem(replay, claim)),
    ),
    claims.length > MAX_LISTED &&
      absent(`${count(claims.length - MAX_LISTED)} more are marked in the text.`),
  );
}

function receipt(replay, run, parent, result) {
  const title = `Received by ${parent.name}`;
  const told =
    result.reportedStatus &&
    result.reportedStatus !== run.status &&
    h("p.small", `It was told “${result.reportedStatus}”.`);
  if (run.kind === "transfer")
    return group(title, null, absent("Control was transferred, so nothing returns."));
  const received =
    result.received &&
    !result.unchanged &&
    textBlock(replay.source, result.received, {
      limit: 500,
      quotes: quotesAt(replay, result.receivedAt),
    });
  let state = chip("quiet", "Not recorded");
  if (result.delivery === "undelivered") state = chip("error", "Never delivered");
  else if (result.cut)
    state = chip("error", `${count(result.cut[1] - result.cut[0])} characters cut`);
  else if (result.unchanged) state = chip("good", "Unchanged");
  else if (result.received) state = chip("quiet", "In another form", "note");
  return group(title, state, received, told);
}

export function resultPane(replay, run, { result, scores }) {
  const { model, source } = replay;
  const parent = model.runById.get(run.parent);
  const { produced, claims = [], cut, compression } = result;
  const marks = [
    ...claims.filter((claim) => toneOf(claim) !== "quiet").map((claim) => claimMark(replay, claim)),
    ...(produced ? marksFor(source.known(produced), result.successClaims ?? [], "boast") : []),
    ...(cut
      ? [
          {
            start: cut[0],
            end: cut[1],
            wrap: (content) => h("del.cut", { title: "Cut on the way up" }, content),
          },
        ]
      : []),
  ];
  const nothing =
    run.status === "running"
      ? "It is still running."
      : "Nothing was produced, or it was not recorded.";
  return pane(
    parent ? "Produced" : "Answer",
    statusChip(run) || (result.handedUpTokens > 0 && `${count(result.handedUpTokens)} tokens`),
    run.statusReason && run.status !== "completed" && h("p.small.muted.reason", run.statusReason),
    produced && run.status === "running" && absent(`${nothing} Its latest reply:`),
    produced && run.status === "cut-off" && absent("The last that it said:"),
    produced ? textBlock(source, produced, { marks, outline: true }) : absent(nothing),
    result.capped && h("p.capped", chip("error", "Stopped here by a token limit")),
    parent && run.status !== "running" && receipt(replay, run, parent, result),
    claims.length > 0 && claimList(replay, claims),
    parent && checklist("Handoff", scores.handoff),
    compression &&
      run.status !== "running" &&
      (run.status !== "cut-off" || result.received) &&
      h(
        "p.small.muted.economy",
        `It saw ${count(result.seenTokens)} tokens and handed up ${count(result.handedUpTokens)}: ${compression.toFixed(1)}× compression.`,
      ),
  );
}
