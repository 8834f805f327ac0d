// Findings: every fault of the agents in order of cause, and every gap in the trace.
import { h } from "../../shared/dom.js";
import { chip } from "../../shared/marks.js";
import { jsonOutline, unescaped } from "../text/json-outline.js";
import { lazyList } from "../text/lazy-list.js";
import { absent, link, pane } from "./parts.js";

export function findingTitle({ cursor, model }, finding) {
  const step = model.stepById.get(finding.step);
  const cause = model.findings.find(({ id }) => id === finding.causedBy);
  const isOrigin = finding === model.origin;
  return [
    chip(finding.severity, finding.rule),
    step &&
      h(
        "button.link.clip.strong",
        { title: "Go to this step", onclick: () => cursor.openFinding(finding) },
        model.nameOf(step),
      ),
    h(
      "span.small.muted.clip",
      [finding.severity, isOrigin && "likely origin", cause && `follows from ${cause.rule}`]
        .filter(Boolean)
        .join(" · "),
    ),
  ];
}

/** A quote of JSON without its punctuation, from the value that the finding speaks of. */
function legible(quote, message) {
  const lines = jsonOutline(quote.replace(/…$/, ""))?.filter(
    ({ value, isEmpty }) => value && !isEmpty,
  );
  if (!lines?.length) return quote;
  const read = (range) => range && unescaped(quote.slice(...range));
  const phrase = /"([^"]+)"/.exec(message)?.[1];
  const named = phrase && lines.find(({ value }) => read(value).includes(phrase));
  return (named ? [named] : lines)
    .map(({ key, value }) => [read(key), read(value)].filter(Boolean).join(": "))
    .join(", ");
}

export function evidenceLink({ cursor }, finding, { step, label, quote }) {
  return h(
    "button.evidence",
    { title: quote, onclick: () => cursor.open(step, { quote }) },
    label && h("span.muted", `${label} `),
    h("q", legible(quote, finding.message)),
  );
}

const findingCard = (replay, finding) =>
  h(
    "article.entry",
    { class: finding.severity },
    h(".row", findingTitle(replay, finding)),
    h("p", finding.message),
    finding.evidence.map((item) => h("p.small", evidenceLink(replay, finding, item))),
    h("p.small.muted", `Help: ${finding.help}`),
  );

function gapCard({ cursor, model }, gap) {
  const steps = gap.steps.slice(0, 4).map((id) => model.stepById.get(id));
  return h(
    "article.entry",
    h(
      ".row.wrap",
      chip("quiet", gap.code, "gap"),
      steps.map((step) => link(model.nameOf(step), () => cursor.open(step.id))),
    ),
    h("p", gap.message),
    h("p.small.muted", `Help: ${gap.help}`),
  );
}

export const findingsPanel = {
  name: "findings",
  title: "Findings",
  needs: () => null,
  key: () => "",

  draw(replay) {
    const { findings, gaps, crashes, settled } = replay.model;
    return h(
      ".columns",
      pane(
        "Findings",
        "faults of the agents, in order of cause",
        crashes.map((crash) =>
          h("article.entry", h("p", chip("warning", "Could not be checked")), h("p", crash)),
        ),
        !findings.length &&
          absent(settled ? "None." : "None so far. Some rules wait until the session has ended."),
        lazyList(findings, (finding) => findingCard(replay, finding)),
      ),
      pane(
        "Gaps",
        "faults of the trace",
        !gaps.length && absent("None."),
        lazyList(gaps, (gap) => gapCard(replay, gap)),
      ),
    );
  },
};
