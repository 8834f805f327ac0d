// Handoff: what went down, what the agent saw, and what came up, side by side.
import { h } from "../../shared/dom.js";
import { empty } from "../../shared/marks.js";
import { briefPane } from "./brief.js";
import { highlightKey } from "./parts.js";
import { resultPane } from "./result.js";
import { showSpending } from "./scores.js";
import { seenPane, showCurrentCall } from "./seen.js";

export const handoffPanel = {
  name: "handoff",
  title: "Handoff",
  needs: ({ cursor }) => cursor.step.run && ["run", cursor.step.run.id],
  key: (replay) => `${replay.cursor.step.run?.id} ${highlightKey(replay)}`,

  draw(replay, detail) {
    const { run } = replay.cursor.step;
    if (!run)
      return empty(
        "This step is outside any agent",
        "It has no brief and no handoff. The Span panel shows what it recorded.",
      );
    return h(
      ".columns",
      [briefPane, seenPane, resultPane].map((draw) => draw(replay, run, detail)),
    );
  },

  update(replay, body) {
    showCurrentCall(replay, body);
    showSpending(replay, body);
  },
};
