// One lane for each agent, with its calls, events and handoff along the session's time.
import { fill, h, svg } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { isEnding } from "./model.js";
import { timescale } from "./timescale.js";

const UNITS = 1000;
const LANES_PER_PATH = 6;
const UNFINISHED = { running: "still running", "cut-off": "cut off", unknown: "end not recorded" };
const ALARMS = /rejected|failed|refus/;

/** Runs of one path share a lane, unless they overlap. */
function arrange(model) {
  const byPath = new Map();
  const laneOf = new Map();
  for (const run of model.runs) {
    if (!byPath.has(run.path)) byPath.set(run.path, []);
    const lanes = byPath.get(run.path);
    let lane = lanes.find((each) => each.runs.at(-1).step.end <= run.step.start);
    if (!lane && lanes.length < LANES_PER_PATH)
      lanes.push((lane = { runs: [], steps: [], events: [] }));
    lane ??= lanes.at(-1);
    lane.runs.push(run);
    laneOf.set(run, lane);
  }
  const outside = { runs: [], steps: [], events: [] };
  for (const step of model.steps) {
    if (step.essential || model.isAllPlumbing) (laneOf.get(step.run) ?? outside).steps.push(step);
  }
  for (const event of model.events) laneOf.get(model.runById.get(event.run))?.events.push(event);
  return [...[...byPath.values()].flat(), ...(outside.steps.length ? [outside] : [])];
}

/** All of one kind as one path, leaving out bars that would cover the one before. */
function bars(kind, steps, scale, height) {
  let path = "";
  let reached = -1;
  for (const step of steps) {
    const left = scale(step.start) * UNITS;
    const right = Math.max(left + 1.5, scale(step.end) * UNITS - 1);
    if (left <= reached && right <= reached + 0.5 && left >= reached - 2) continue;
    reached = right;
    path += `M${left.toFixed(1)} ${10 - height / 2}H${right.toFixed(1)}v${height}H${left.toFixed(1)}z`;
  }
  return svg("path", { class: kind, d: path });
}

function pins(lane, scale) {
  const placed = new Map();
  const pin = (time, className, title, shape) => {
    const left = scale(time) * 100;
    const element = () =>
      h("span.pin", { class: className, title, style: { left: `${left}%` } }, shape && icon(shape));
    placed.set(`${Math.round(left / (shape ? 1.5 : 0.3))} ${Boolean(shape)}`, element);
  };
  for (const event of lane.events)
    pin(event.at, ALARMS.test(event.name) ? "event error" : "event", event.name);
  for (const step of lane.steps.filter(isEnding)) pin(step.end, "quiet", step.label, step.kind);
  for (const run of lane.runs.filter(({ status }) => status in UNFINISHED)) {
    const isRunning = run.status === "running";
    pin(
      run.step.end,
      isRunning ? "running" : "warning",
      UNFINISHED[run.status],
      isRunning ? "running" : "gap",
    );
  }
  for (const tone of ["warning", "error"]) {
    for (const step of lane.steps) {
      const isFailure = tone === "error" && step.failed && step.kind !== "agent";
      if (step.ownTone === tone || isFailure)
        pin(step.end, tone, step.findings[0]?.rule ?? `${step.label} failed`, tone);
    }
  }
  return [...placed.values()].map((element) => element());
}

export class Lanes {
  element = h(".lanes", { "aria-hidden": "true", tabindex: "-1" });
  #replay;
  #model = null;
  #scale;
  #needle = h("i");
  #elements = new Map();
  #current = null;

  constructor(replay) {
    this.#replay = replay;
  }

  draw() {
    const { model, cursor } = this.#replay;
    if (model !== this.#model) this.#build(model);
    this.#needle.style.left = `${this.#scale(model.timeOf(cursor.step)) * 100}%`;
    const lane = this.#elements.get(cursor.step.run);
    if (lane === this.#current) return;
    this.#current?.classList.remove("current");
    this.#current = lane;
    if (!lane) return;
    lane.classList.add("current");
    const { scrollTop, clientHeight } = this.element;
    if (
      lane.offsetTop < scrollTop ||
      lane.offsetTop + lane.offsetHeight > scrollTop + clientHeight
    ) {
      this.element.scrollTop = lane.offsetTop - clientHeight / 2;
    }
  }

  #build(model) {
    this.#model = model;
    this.#scale = timescale(model);
    this.#elements.clear();
    fill(
      this.element,
      h(
        ".lane-list",
        arrange(model).map((lane) => this.#lane(lane)),
        h(".needle", this.#needle),
      ),
    );
  }

  #lane(lane) {
    const { cursor } = this.#replay;
    const [run] = lane.runs;
    const name = run?.name ?? "outside any agent";
    const leaves = (kind) =>
      lane.steps.filter(
        (step) => step.kind === kind && (kind === "model" || step.last === step.index),
      );
    const scrub = (event) => {
      if (event.buttons !== 1) return;
      const { left, width } = event.currentTarget.getBoundingClientRect();
      const step = this.#nearest(lane, (event.clientX - left) / width);
      if (event.type === "pointerdown") {
        event.currentTarget.setPointerCapture(event.pointerId);
        cursor.open(step.id);
      } else cursor.go(step);
    };
    const element = h(
      ".lane",
      h(
        ".name.clip",
        {
          title: run?.path,
          style: { "padding-left": `${12 + Math.min(run?.depth ?? 0, 6) * 12}px` },
          onclick: () => cursor.open(lane.steps[0].id),
        },
        name,
        lane.runs.length > 1 && h("span.muted", ` ×${lane.runs.length}`),
      ),
      h(
        ".track",
        { onpointerdown: scrub, onpointermove: scrub },
        svg(
          "svg.bars",
          { viewBox: `0 0 ${UNITS} 20`, preserveAspectRatio: "none" },
          bars(
            "span",
            lane.runs.map((each) => each.step),
            this.#scale,
            2,
          ),
          bars("span", leaves("plumbing"), this.#scale, 6),
          bars("tool", leaves("tool"), this.#scale, 6),
          bars("model", leaves("model"), this.#scale, 10),
        ),
        pins(lane, this.#scale),
      ),
    );
    for (const each of run ? lane.runs : [null]) this.#elements.set(each, element);
    return element;
  }

  #nearest(lane, place) {
    const distance = (step) => {
      const start = this.#scale(step.start);
      const end = step.kind === "agent" ? start : this.#scale(step.end);
      return Math.max(start - place, place - end, 0);
    };
    return lane.steps.reduce((best, step) => (distance(step) <= distance(best) ? step : best));
  }
}
