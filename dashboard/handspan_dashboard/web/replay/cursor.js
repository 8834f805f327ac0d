// Where the reader is. Every move takes effect at once; drawing follows on the next frame.
import { isEnding, isFault } from "./model.js";
import { listRows } from "./rows.js";

const PLAY_MS = 900;

export class Cursor {
  panel = "handoff";
  finding = null;
  fact = "";
  quote = null; // a passage to show at the step, such as a claim's source
  plumbing = false;
  search = "";
  folded = new Set();
  #player = null;
  #changed;

  constructor(model, changed) {
    this.#changed = changed;
    this.setModel(model);
  }

  /** Keeps the place in a session that has grown. */
  setModel(model) {
    const nearest =
      model.steps.find((step) => step.essential && step.index >= (this.step?.index ?? 0)) ??
      model.steps[0];
    this.model = model;
    this.step = model.stepById.get(this.step?.id) ?? nearest;
    this.finding = model.findings.find(({ id }) => id === this.finding?.id) ?? model.origin;
    this.#list();
  }

  get position() {
    return this.#positions.get(this.step) ?? -1;
  }

  get isPlaying() {
    return this.#player !== null;
  }

  #positions;

  #list() {
    this.rows = listRows(this.model, { ...this, pinned: this.step });
    this.#positions = new Map(this.rows.map((row, position) => [row.step, position]));
    this.#changed();
  }

  go(step, { panel = this.panel, quote = null } = {}) {
    if (!step) return;
    Object.assign(this, { step, panel, quote });
    const fault = step.findings.find(isFault);
    if (fault && !step.findings.includes(this.finding)) this.finding = fault;
    if (this.position < 0) {
      for (let each = step.parent; each; each = each.parent) this.folded.delete(each.id);
      this.search = "";
      this.#list();
    }
    this.#changed();
  }

  /** Goes to a step by id, on the panel that suits it unless one is named. */
  open(id, options = {}) {
    const step = this.model.stepById.get(id);
    if (step) this.go(step, { panel: this.#panelFor(step), ...options });
  }

  #panelFor(step) {
    if (this.panel === "span" || step.kind === "plumbing") return "span";
    return step.kind === "model" ? "window" : "handoff";
  }

  goToRow(position) {
    this.go(this.rows[Math.max(0, Math.min(this.rows.length - 1, position))]?.step);
  }

  move(by) {
    this.goToRow(this.position + by);
  }

  openFinding(finding) {
    if (!finding) return;
    this.go(this.model.stepById.get(finding.step), { panel: finding.panel });
    this.finding = finding;
  }

  moveFinding(by) {
    const { findings } = this.model;
    const isAway = this.finding?.step !== this.step.id;
    const position = Math.max(0, findings.indexOf(this.finding)) + (isAway ? 0 : by);
    this.openFinding(findings.at(position % findings.length));
  }

  moveHandoff(by) {
    this.#seek(by, isEnding, "handoff");
  }

  moveCall(by) {
    const { run } = this.step;
    this.#seek(by, (step) => step.kind === "model" && step.run === run, "window");
  }

  #seek(by, isWanted, panel) {
    const { steps } = this.model;
    let index = this.step.index + by;
    while (steps[index] && !isWanted(steps[index])) index += by;
    this.go(steps[index] ?? this.step, { panel });
  }

  goToParent() {
    const { run, kind } = this.step;
    this.go((kind === "agent" ? this.model.runById.get(run.parent) : run)?.step);
  }

  show(panel) {
    this.panel = panel;
    this.#changed();
  }

  follow(fact) {
    this.fact = fact.trim().slice(0, 500);
    this.show("follow");
  }

  /** On a row with nothing below it, folds the agent that it is in. */
  toggleFold(step = this.rows[this.position]?.hasChildren ? this.step : this.step.run?.step) {
    if (!step) return;
    if (!this.folded.delete(step.id)) this.folded.add(step.id);
    if (this.step.index > step.index && this.step.index <= step.last) this.step = step;
    this.#list();
  }

  togglePlumbing() {
    this.plumbing = !this.plumbing;
    this.#list();
  }

  setSearch(search) {
    this.search = search;
    this.#list();
  }

  togglePlay() {
    if (this.isPlaying) return this.pause();
    const isAtEnd = () => this.position === this.rows.length - 1;
    if (isAtEnd()) this.goToRow(0);
    this.#player = setInterval(() => {
      this.move(1);
      if (isAtEnd()) this.pause();
    }, PLAY_MS);
    this.#changed();
  }

  pause() {
    clearInterval(this.#player);
    this.#player = null;
    this.#changed();
  }
}
