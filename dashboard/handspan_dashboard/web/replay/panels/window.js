// Window: exactly what one model call was given, and what changed since the one before.
import { h } from "../../shared/dom.js";
import { count, percent, plural } from "../../shared/format.js";
import { icon } from "../../shared/icons.js";
import { chip, empty } from "../../shared/marks.js";
import { expand } from "../ranges.js";
import { lazyList } from "../text/lazy-list.js";
import { patternFor } from "../text/matching.js";
import { changesPane } from "./changes.js";
import { against, chart, makeUp } from "./make-up.js";
import { messageCard, toolDefinitions } from "./messages.js";
import { absent, group, highlightKey, pane } from "./parts.js";

const callAt = ({ model, cursor }) => model.callAt(cursor.step);

function summary(replay, step, { calls, scores }) {
  const call = calls[step.call];
  const budget = scores?.budget?.parts?.find(({ name }) => name === "window_tokens")?.limit;
  const pager = (by, shape, label) =>
    h(
      "button.square",
      {
        "aria-label": label,
        title: label,
        disabled: calls[step.call + by] ? null : "",
        onclick: () => replay.cursor.open(calls[step.call + by].step, { panel: "window" }),
      },
      icon(shape),
    );
  const facts = [
    call.cached !== undefined && `${percent(call.cached)} cached`,
    call.output !== undefined && `${count(call.output)} out`,
    call.model,
  ];
  const isKnown = call.tokens !== undefined;
  return h(
    "header.summary",
    h(
      ".grow",
      h(
        ".row",
        h(
          ".row.pager",
          pager(-1, "previous", "Previous call (,)"),
          h("h2", `Call ${step.call + 1} of ${calls.length}`),
          pager(1, "next", "Next call (.)"),
        ),
        h(
          "span.strong.total",
          isKnown
            ? `${call.reported ? "" : "≈ "}${count(call.tokens)} tokens`
            : "Tokens not recorded",
        ),
        h("span.clip.small.muted", facts.filter(Boolean).join(" · ")),
        call.finish === "length" && chip("warning", "Reply hit the token ceiling"),
      ),
      call.recorded && makeUp(call),
      isKnown &&
        h(
          ".row.gauges",
          budget !== undefined && against("its window budget", call.tokens, budget),
          call.limit && against("the model's limit", call.tokens, call.limit),
        ),
    ),
    isKnown && chart(replay, calls, step.call, budget),
  );
}

function windowPane(replay, call, { messages, tools }) {
  const listed = expand(call.window, messages);
  const offered = expand(call.tools, tools);
  const afterSystem = Math.max(
    0,
    listed.findIndex((message) => message.role !== "system"),
  );
  const cards = listed.map((message) => () => messageCard(replay, message, call));
  const { quote } = replay.cursor;
  const holds = ({ text }) => text && patternFor(quote).test(replay.source.known(text));
  const sought = quote ? listed.findIndex(holds) : 0;
  if (offered.length) cards.splice(afterSystem, 0, () => toolDefinitions(replay, offered, call));
  return pane(
    "Whole window",
    call.recorded && plural(listed.length, "message"),
    !call.recorded &&
      absent(
        "The trace does not hold this call's messages. The Findings panel says how to record them.",
      ),
    call.partial && absent("The trace holds only a part of this window."),
    lazyList(cards, (draw) => draw(), sought),
    (call.reply !== undefined || call.error) &&
      group(
        "The model's reply",
        null,
        call.error && h("p.toned.error", call.error),
        call.reply !== undefined &&
          messageCard(replay, messages[call.reply], call, { tokens: false }),
      ),
  );
}

export const windowPanel = {
  name: "window",
  title: "Window",
  needs: (replay) => callAt(replay) && ["run", callAt(replay).run?.id ?? ""],
  key: (replay) => `${callAt(replay)?.id} ${highlightKey(replay)}`,

  draw(replay, detail) {
    const step = callAt(replay);
    if (!step)
      return empty(
        "No model call here",
        "A window belongs to a model call. Choose one from the steps.",
      );
    return [
      summary(replay, step, detail),
      h(
        ".columns",
        changesPane(replay, step, detail),
        windowPane(replay, detail.calls[step.call], detail),
      ),
    ];
  },
};
