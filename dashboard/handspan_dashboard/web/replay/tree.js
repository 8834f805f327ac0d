// The list of steps. Only the rows in view exist.
import { h } from "../shared/dom.js";
import { count, plural } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { chip, mark } from "../shared/marks.js";

const ROW = 26;
const SPARE = 8;
const MAX_INDENT = 12;
const STATUSES = {
  running: ["running", "running"],
  "cut-off": ["warning", "cut off"],
  failed: ["error", "failed"],
};

export const statusChip = (run) => run.status in STATUSES && chip(...STATUSES[run.status]);

/** A row's verdict. An agent or a folded row answers for all that is below it. */
function verdict({ step, isFolded }) {
  const isAgent = step.kind === "agent";
  const coversMore = isAgent || isFolded;
  const tone = coversMore ? step.tone : step.ownTone;
  if (tone && tone !== "note")
    return mark(tone, step.ownTone === tone ? step.findings[0].rule : `${tone} below`);
  if (step.failed) return !isAgent && mark("error", "failed");
  if (coversMore && step.failures)
    return mark("warning", `${plural(step.failures, "failure")} below`);
  if (step.ownTone) return mark("note", step.findings[0].rule);
  return isAgent && step.run.scored && step.run.status !== "running" && mark("good", "no findings");
}

export class Tree {
  #replay;
  #rows = h(".rows");
  #nothing = h("p.empty", "No step matches.");
  #elements = new Map();
  #list;
  #plumbing;
  #shown = null;

  constructor(replay) {
    this.#replay = replay;
    const { cursor } = replay;
    this.search = h("input.grow", {
      type: "search",
      placeholder: "Find a step",
      "aria-label": "Find a step",
      oninput: (event) => cursor.setSearch(event.target.value),
      onkeydown: (event) => event.key === "Enter" && this.#list.focus(),
    });
    this.#plumbing = h(
      "button.toggle.small",
      { title: "Show the framework's own spans (a)", onclick: () => cursor.togglePlumbing() },
      "All spans",
    );
    this.#list = h(
      ".list",
      { role: "tree", "aria-label": "Steps", tabindex: 0, onscroll: () => this.#paint() },
      this.#rows,
      this.#nothing,
    );
    this.element = h(
      ".tree",
      h(".row.bar", icon("search"), this.search, this.#plumbing),
      this.#list,
    );
    new ResizeObserver(() => this.#paint()).observe(this.#list);
  }

  draw() {
    const { cursor } = this.#replay;
    this.#plumbing.setAttribute("aria-pressed", cursor.plumbing);
    if (this.search.value !== cursor.search) this.search.value = cursor.search;
    this.#rows.style.height = `${cursor.rows.length * ROW}px`;
    if (cursor.step.id !== this.#shown) this.#reveal(cursor.position * ROW);
    this.#shown = cursor.step.id;
    this.#list.setAttribute("aria-activedescendant", `step-${cursor.step.index}`);
    this.#paint();
  }

  #reveal(top) {
    const { scrollTop, clientHeight } = this.#list;
    const [lowest, highest] = [top + 3 * ROW - clientHeight, top - 2 * ROW];
    const isFar = scrollTop < lowest - 3 * ROW || scrollTop > highest + 3 * ROW;
    this.#list.scrollTop = isFar
      ? top - clientHeight / 2
      : Math.min(highest, Math.max(lowest, scrollTop));
  }

  // A row that stays in view keeps its element, so that a step lays out one row and not all.
  #paint() {
    const { rows, step } = this.#replay.cursor;
    const first = Math.max(0, Math.floor(this.#list.scrollTop / ROW) - SPARE);
    const inView = rows.slice(first, first + Math.ceil(this.#list.clientHeight / ROW) + 2 * SPARE);
    const earlier = this.#elements;
    this.#elements = new Map(
      inView.map((row, offset) => [row, earlier.get(row) ?? this.#row(row, first + offset)]),
    );
    for (const [row, element] of earlier) if (!this.#elements.has(row)) element.remove();
    let next = null;
    for (const [row, element] of [...this.#elements].reverse()) {
      if (!element.parentNode) this.#rows.insertBefore(element, next);
      const isSelected = String(row.step === step);
      if (element.getAttribute("aria-selected") !== isSelected)
        element.setAttribute("aria-selected", isSelected);
      next = element;
    }
    this.#nothing.hidden = rows.length > 0;
  }

  #row(row, position) {
    const { cursor } = this.#replay;
    const { step, depth, hasChildren, isFolded } = row;
    const isAgent = step.kind === "agent";
    const tokens = isAgent ? step.run.tokens : step.tokens;
    // Rows are replaced as the session grows, which would swallow a click.
    const onpointerdown = (event) => {
      if (event.button) return;
      if (hasChildren && event.target.closest(".fold")) cursor.toggleFold(step);
      else cursor.open(step.id);
    };
    return h(
      ".step",
      {
        id: `step-${step.index}`,
        class: `is-${step.kind}`,
        role: "treeitem",
        "aria-level": depth + 1,
        "aria-expanded": hasChildren ? String(!isFolded) : null,
        "data-step": step.id,
        title: `${step.label} ${step.note}`,
        style: { top: `${position * ROW}px`, "--depth": Math.min(depth, MAX_INDENT) },
        onpointerdown,
      },
      h("span.fold", hasChildren && icon(isFolded ? "next" : "down")),
      h("span.kind", icon(step.kind)),
      h("span.label.clip", step.label),
      isAgent && statusChip(step.run),
      isAgent &&
        step.run.gaps.length > 0 &&
        h("span.muted", { title: step.run.gaps[0].message }, icon("gap", "gap in the trace")),
      h("span.gist.clip.small", step.note),
      Number.isFinite(tokens) &&
        h("span.tokens.small", { title: "Input and output tokens" }, count(tokens)),
      h("span.mark", verdict(row)),
    );
  }
}
