// What went down: the brief, the context that came with it, the budget and the contract.
import { h } from "../../shared/dom.js";
import { count, plural } from "../../shared/format.js";
import { expand } from "../ranges.js";
import { textBlock } from "../text/text.js";
import { absent, group, item, link, pane, quotesAt } from "./parts.js";
import { budget, checklist } from "./scores.js";

function context({ cursor }, run, parent, { brief, calls, messages }) {
  const { inherited, context: seen, declaredContext: declared, constraints = [] } = brief;
  const behind = expand(calls[0]?.change?.removed, messages).length;
  const mode =
    seen && declared && seen !== declared
      ? `${seen}, but declared ${declared}`
      : (seen ?? declared);
  let inheritance = "Its first window was not recorded, so what it inherited is unknown.";
  if (inherited) {
    const what = inherited.messages
      ? `${plural(inherited.messages, "message")} (about ${count(inherited.tokens)} tokens)`
      : "no messages";
    inheritance = `Inherited ${what} from ${parent.name}. `;
  }
  return group(
    "Context",
    mode && h("span.muted", mode),
    h(
      "p.small",
      inheritance,
      calls[0]?.change &&
        link(behind ? `${count(behind)} stayed behind` : "See its first window", () =>
          cursor.open(run.calls[0].id, { panel: "window" }),
        ),
    ),
    h(
      "ul.items",
      constraints
        .toSorted((a, b) => a.passed - b.passed)
        .map(({ text, passed }) =>
          item(
            passed ? "good" : "warning",
            passed ? "passed on" : "left out",
            h(
              "p.small",
              { class: passed ? "muted" : "toned warning" },
              passed ? "The user's constraint was passed on" : "Left out of the brief",
            ),
            h("p", text),
          ),
        ),
    ),
    brief.scope && h("p.small", "Scope: ", h("code", brief.scope.join(", "))),
  );
}

export function briefPane(replay, run, detail) {
  const parent = replay.model.runById.get(run.parent);
  const { brief, scores } = detail;
  const { handoff: _handoff, budget: spending, contract, ...custom } = scores;
  const isRoot = !parent;
  return pane(
    isRoot ? "Task" : "Brief",
    parent && `from ${parent.name}`,
    brief.text
      ? textBlock(replay.source, brief.text, {
          limit: 500,
          outline: true,
          quotes: quotesAt(replay, run.id, run.step.parent?.id),
        })
      : absent("Not recorded."),
    parent && context(replay, run, parent, detail),
    !replay.model.isExplained &&
      absent(
        "This session is large, so the parts of its scores follow shortly after it has ended.",
      ),
    (parent || spending?.parts) && budget(replay, run, spending),
    (parent || contract?.parts) && checklist("Contract", contract),
    Object.entries(custom).map(([name, score]) => checklist(name, score)),
  );
}
