// Two runs side by side: the first divergence, then every agent with what differs in it.
import { fill, h } from "../shared/dom.js";
import { count, plural } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { chip } from "../shared/marks.js";
import { followLink } from "../shared/navigate.js";

const MATCHES = {
  same: ["quiet", "same", "good"],
  reworded: ["quiet", "reworded", "rewritten"],
  unknown: ["quiet", "not recorded", "gap"],
  different: ["warning", "differs", "compare"],
  "only-a": ["warning", "only in this run", "added"],
  "only-b": ["warning", "not in this run", "removed"],
};

function cell(side, index) {
  if (!side) return h(".side.muted", "Did not happen");
  const text = side.pieces.map(([differs, words]) =>
    differs ? h(index ? "ins" : "del", words) : words,
  );
  return h(
    "a.side.diff",
    { href: side.link, onclick: followLink, title: "Open this step in the replay" },
    side.failed && [chip("error", "failed"), " "],
    text.some(Boolean) ? text : h("span.muted", "Not recorded"),
  );
}

const line = (row) =>
  h(
    ".line",
    { class: `${row.match} ${row.isFirst ? "first" : ""}` },
    h(
      ".what",
      h(".clip", { class: row.isCall && "code", title: row.label }, row.label),
      chip(...MATCHES[row.match]),
    ),
    row.sides.map(cell),
  );

/** Stretches of equal rows are folded. */
function lines(rows) {
  const parts = [];
  for (const row of rows) {
    if (row.match !== "same") parts.push(line(row));
    else if (Array.isArray(parts.at(-1))) parts.at(-1).push(row);
    else parts.push([row]);
  }
  return parts.map((part) =>
    Array.isArray(part)
      ? h(
          "details.equal",
          h("summary.clip.small.muted", `Same: ${part.map((row) => row.label).join(", ")}`),
          part.map(line),
        )
      : part,
  );
}

const runSide = (side) =>
  h(
    ".row.wrap.small.muted",
    side
      ? [side.facts, side.findings.map(([rule, severity]) => chip(severity, rule))]
      : "This agent did not run",
  );

const agent = (run) =>
  h(
    "section.card",
    { "aria-label": run.path },
    h("header.line", h("h3.clip", { title: run.path }, run.path), run.sides.map(runSide)),
    lines(run.rows),
    run.leftOut > 0 && h("p.rest.small.muted", `${count(run.leftOut)} more steps are not listed.`),
  );

function placeOf({ label, isCall }) {
  if (isCall) return `a call to ${label}`;
  return label === "received" ? "what its parent received" : `its ${label}`;
}

function firstDivergence({ first, sides }) {
  const heads = ["This run", "The other run"].map((title, index) =>
    h(
      ".row.small",
      h("a", { href: sides[index].link, onclick: followLink }, h("strong", title)),
      h("span.muted.clip", sides[index].facts),
    ),
  );
  return h(
    "section.card.lead",
    { class: first ? "warning" : "good", "aria-label": "First divergence" },
    h(
      "h2.row",
      h("span.toned.row", icon(first ? "compare" : "good")),
      first
        ? `They first differ in ${first.path}, at ${placeOf(first)}`
        : "What was recorded of them is the same, wording aside",
    ),
    h(".line.heads", h("span"), heads),
    first && [...first.before, first].map(line),
  );
}

export default function render({ parentElement, data }) {
  fill(
    parentElement.querySelector(".root"),
    firstDivergence(data),
    data.runs.map(agent),
    data.leftOut > 0 && h("p.small.muted", `${plural(data.leftOut, "more agent run")} not listed.`),
  );
}
