// One message of a window, with its origin and its tokens.
import { h } from "../../shared/dom.js";
import { count } from "../../shared/format.js";
import { chip } from "../../shared/marks.js";
import { textBlock } from "../text/text.js";
import { quotesAt } from "./parts.js";

export const ORIGINS = {
  system: "System",
  "tool-definitions": "Tool definitions",
  user: "User",
  brief: "Brief",
  inherited: "Inherited",
  "own-turn": "Own turn",
  "tool-result": "Tool result",
  handoff: "Child's handoff",
};

const ESTIMATE = "An estimate, scaled to the total that the provider reported";

export const colour = (origin) => ({ "--origin": `var(--${origin})` });

export const estimate = (tokens) =>
  h("span.end.small.muted", { title: ESTIMATE }, `≈ ${count(tokens)}`);

function content(replay, message, call, limit) {
  const { source, cursor } = replay;
  const asked = cursor.quote ? [cursor.quote] : [];
  const quotes = [...asked, ...quotesAt(replay, call.step, message.source)];
  const text = (ref) => textBlock(source, ref, { limit, quotes });
  return [
    message.reasoning &&
      h(".reasoning.muted", h("span.small", "Reasoning"), text(message.reasoning)),
    message.text && text(message.text),
    (message.requests ?? []).map(({ name, arguments: args }) =>
      h(".request", h("code.strong", `→ ${name}`), args && text(args)),
    ),
    (message.attachments ?? []).map(({ type, bytes }) =>
      h("p.absent", `Attachment: ${type}${bytes ? `, ${count(bytes)} bytes` : ""}`),
    ),
  ];
}

/** `badge` says what became of it; `body` stands in for its own content. */
export function messageCard(replay, message, call, { badge, body, limit = 400, tokens } = {}) {
  const { cursor, model } = replay;
  const from = model.stepById.get(message.source);
  const label = from?.label ?? message.tool ?? message.role;
  const isRepeat = label === message.origin || from === model.stepById.get(call.step);
  return h(
    "article.message",
    { style: colour(message.origin) },
    h(
      "header.row.small",
      badge,
      h("span.origin", ORIGINS[message.origin]),
      !isRepeat &&
        (from && from !== cursor.step
          ? h(
              "button.link.clip",
              {
                title: `Go to ${model.nameOf(from)}`,
                onclick: () =>
                  cursor.open((from.kind === "agent" && from.run.ending?.id) || from.id),
              },
              label,
            )
          : h("span.muted.clip", label)),
      message.failed && chip("error", "error"),
      tokens ?? estimate(message.tokens * call.scale),
    ),
    body ?? content(replay, message, call, limit),
  );
}

export function toolDefinitions({ source }, tools, call) {
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0);
  const definition = (tool) =>
    h(
      "details",
      {
        ontoggle: ({ target }) =>
          target.children.length === 1 && target.append(textBlock(source, tool.text)),
      },
      h("summary", h("code", tool.name), estimate(tool.tokens * call.scale)),
    );
  return h(
    "article.message",
    { style: colour("tool-definitions") },
    h(
      "header.row.small",
      h("span.origin", ORIGINS["tool-definitions"]),
      h("span.muted", count(tools.length)),
      estimate(tokens * call.scale),
    ),
    tools.map(definition),
  );
}
