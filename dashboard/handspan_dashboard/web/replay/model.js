// The outline, indexed for drawing: links between steps, and what lies below each.

const SEVERITIES = ["note", "warning", "error"];
const ENDINGS = new Set(["handoff", "transfer", "answer"]);

export const worse = (a, b) => (SEVERITIES.indexOf(b) > SEVERITIES.indexOf(a) ? b : a);
export const isFault = (finding) => finding.severity !== "note";
export const isEnding = (step) => ENDINGS.has(step.kind);

export class Model {
  constructor(outline) {
    Object.assign(this, outline);
    this.runs = outline.runs.map((run) => ({ ...run, calls: [], findings: [], gaps: [] }));
    this.runById = new Map(this.runs.map((run) => [run.id, run]));
    this.steps = [];
    for (const step of outline.steps) this.#add(step);
    this.stepById = new Map(this.steps.map((step) => [step.id, step]));
    this.origin = this.findings.find(isFault);
    this.#attachFindings();
    this.#rollUp();
    this.#spending = this.steps.filter((step) => step.tokens).sort((a, b) => a.end - b.end);
  }

  #spending;

  #add(fields) {
    const parent = this.steps[fields.parent] ?? null;
    const run = this.runs[fields.run] ?? null;
    const index = this.steps.length;
    const step = {
      ...fields,
      parent,
      run,
      index,
      last: index,
      findings: [],
      failures: 0,
      tone: null,
    };
    if (step.kind === "agent") run.step = step;
    if (step.kind === "model") run?.calls.push(step);
    if (isEnding(step)) run.ending = step;
    this.steps.push(step);
  }

  #attachFindings() {
    for (const finding of this.findings) {
      this.runById.get(finding.run)?.findings.push(finding);
      this.stepById.get(finding.step)?.findings.push(finding);
    }
    for (const gap of this.gaps) {
      const runs = new Set(gap.steps.map((id) => this.stepById.get(id).run));
      for (const run of runs) run?.gaps.push(gap);
    }
  }

  // `tone` and `failures` cover a step and all below it, so that folding hides no fault.
  #rollUp() {
    for (const step of this.steps.toReversed()) {
      step.ownTone = step.findings.map((finding) => finding.severity).reduce(worse, null);
      step.tone = worse(step.tone, step.ownTone);
      // An error passes up through wrappers, and a second record of a call repeats it.
      const isEcho = step.kind === "plumbing" && (step.failures > 0 || step.parent?.failed);
      if (step.failed && !isEcho) step.failures += 1;
      step.essential =
        step.kind !== "plumbing" || step.ownTone !== null || (step.failed && !isEcho);
      if (!step.parent) continue;
      step.parent.tone = worse(step.parent.tone, step.tone);
      step.parent.failures += step.failures;
      step.parent.last = Math.max(step.parent.last, step.last);
    }
    this.isAllPlumbing = this.steps.every((step) => step.kind === "plumbing");
  }

  /** The moment that the cursor stands for: an agent as it starts, a call once it is done. */
  timeOf(step) {
    return step.kind === "agent" || step.last > step.index ? step.start : step.end;
  }

  tokensAt(step) {
    const now = step.kind === "model" ? step.end : this.timeOf(step);
    let tokens = 0;
    for (const call of this.#spending) {
      if (call.end > now) break;
      tokens += call.tokens;
    }
    return tokens;
  }

  /** The model call whose window the Window panel shows at this step. */
  callAt(step) {
    if (step.kind === "model") return step;
    const calls = step.run?.calls ?? [];
    return calls.findLast((call) => call.index < step.index) ?? calls[0] ?? null;
  }

  nameOf(step) {
    return step.kind === "agent" || !step.run ? step.label : `${step.run.name} · ${step.label}`;
  }
}
