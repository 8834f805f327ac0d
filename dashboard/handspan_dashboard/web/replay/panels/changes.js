// What changed since the previous call, or against the parent's window. Losses come first.
import { h } from "../../shared/dom.js";
import { count, plural, signed } from "../../shared/format.js";
import { chip } from "../../shared/marks.js";
import { expand } from "../ranges.js";
import { lazyList } from "../text/lazy-list.js";
import { textBlock } from "../text/text.js";
import { messageCard } from "./messages.js";
import { absent, pane } from "./parts.js";

const TAGS = { same: "span", removed: "del", added: "ins" };

function rewording({ source }, pieces) {
  return h(
    ".text.diff",
    pieces.map(([kind, ref]) =>
      h(TAGS[kind], ref.length > 600 ? textBlock(source, ref, { limit: 400 }) : source.known(ref)),
    ),
  );
}

/** Each entry draws one card, when the list comes to it. */
function entries(replay, call, messages) {
  const { change } = call;
  const isFirst = call.against === "parent";
  const card = (badge, options) => (message) => () =>
    messageCard(replay, message, call, { badge: badge(), ...options });
  const gone = card(
    () => chip(isFirst ? "quiet" : "error", isFirst ? "Stayed behind" : "Removed", "removed"),
    { limit: 280 },
  );
  const added = expand(change.added, messages).map(
    card(() => chip("good", isFirst ? "New" : "Added", "added"), { limit: 900 }),
  );
  const removed = expand(change.removed, messages).map(gone);
  if (isFirst) return [...added, ...removed];
  const replaced = expand(change.compacted?.replaced, messages);
  const summary = card(
    () => chip("warning", `Summary of ${plural(replaced.length, "message")}`, "compacted"),
    { limit: 900 },
  );
  return [
    ...(change.compacted ? [summary(messages[change.compacted.by])] : []),
    ...replaced.map(card(() => chip("error", "Compacted away", "removed"), { limit: 280 })),
    ...removed,
    ...(change.rewritten ?? []).map(
      ({ before, after, pieces }) =>
        () =>
          messageCard(replay, messages[after], call, {
            badge: chip("warning", "Rewritten", "rewritten"),
            body: rewording(replay, pieces),
            tokens: h(
              "span.end.small.muted",
              `≈ ${count(messages[before].tokens * call.scale)} → ${count(messages[after].tokens * call.scale)}`,
            ),
          }),
    ),
    ...added,
  ];
}

function tally({ change, against }, messages) {
  const isFirst = against === "parent";
  const counts = [
    [expand(change.added, messages).length, isFirst ? "new" : "added"],
    [expand(change.removed, messages).length, isFirst ? "stayed behind" : "removed"],
    [change.rewritten?.length, "rewritten"],
    [expand(change.compacted?.replaced, messages).length, "compacted"],
  ].filter(([number]) => number);
  return [...counts, [change.kept, isFirst ? "in both" : "unchanged"]]
    .map(([number, what]) => `${count(number)} ${what}`)
    .join(" · ");
}

function toolChanges({ toolsAdded, toolsRemoved, toolsRewritten }) {
  return [
    [toolsAdded, "Tools added"],
    [toolsRemoved, "Tools removed"],
    [toolsRewritten, "Tools redefined"],
  ]
    .filter(([names]) => names)
    .map(([names, what]) =>
      h("p.small.muted.tool-change", `${what}: `, h("code", names.join(", "))),
    );
}

export function changesPane(replay, step, { calls, messages }) {
  const call = calls[step.call];
  const baseline = replay.model.stepById.get(call.baseline);
  if (call.aside)
    return pane(
      "Changes",
      null,
      absent("A tool made this call, so it is no turn of the agent's conversation."),
    );
  if (!baseline)
    return pane("Changes", null, absent("This is the first call, so all of its window is new."));
  const title =
    call.against === "parent"
      ? `Against the window of ${baseline.run?.name}`
      : `Changed since ${baseline.label}`;
  if (!call.change)
    return pane(
      title,
      null,
      absent("One of the two windows was not recorded, so they cannot be compared."),
    );
  const earlier = call.against === "previous" ? calls[baseline.call] : null;
  const growth =
    Number.isFinite(earlier?.tokens) &&
    Number.isFinite(call.tokens) &&
    `${signed(call.tokens - earlier.tokens)} tokens`;
  return pane(
    title,
    growth,
    h("p.small.muted.tally", tally(call, messages)),
    (call.partial || earlier?.partial) &&
      absent("Part of a window was not recorded, so some of this may be the trace's doing."),
    lazyList(entries(replay, call, messages), (draw) => draw()),
    toolChanges(call.change),
  );
}
