// Puts the parts together around one cursor, and keeps that cursor in the address.
import { fill, h } from "../shared/dom.js";
import { Cursor } from "./cursor.js";
import { FindingBar } from "./finding-bar.js";
import { Header } from "./header.js";
import { Keys } from "./keys.js";
import { Lanes } from "./lanes.js";
import { Model } from "./model.js";
import { PANELS, Panels } from "./panels/panels.js";
import { Transport } from "./transport.js";
import { Tree } from "./tree.js";

// Browsers refuse history changes that come much faster.
const ADDRESS_MS = 150;

export class Replay {
  #address;
  #parts;
  #frame = null;
  #addressTimer = null;
  #listeners = new AbortController();
  #problem = h("p.problem", { role: "alert", hidden: "" });

  constructor(root, source, outline, address) {
    this.source = source;
    this.#address = address;
    this.cursor = new Cursor(new Model(outline), () => this.redraw());
    this.#restore();

    this.tree = new Tree(this);
    this.panels = new Panels(this);
    this.header = new Header(this);
    this.keys = new Keys(this, this.#listeners.signal);
    const [findingBar, lanes, transport] = [FindingBar, Lanes, Transport].map(
      (Part) => new Part(this),
    );
    this.#parts = [this.header, findingBar, lanes, transport, this.tree, this.panels];
    this.element = h(
      ".replay",
      this.header.element,
      this.#problem,
      findingBar.element,
      h("section.card.timeline", { "aria-label": "Timeline" }, lanes.element, transport.element),
      h(".card.workspace", this.tree.element, this.panels.element),
      this.keys.dialog,
    );
    fill(root, this.element);
    this.#draw();
    addEventListener("popstate", () => this.#restore(), { signal: this.#listeners.signal });
  }

  get model() {
    return this.cursor.model;
  }

  grow(outline) {
    this.cursor.setModel(new Model(outline));
  }

  setProblem(message) {
    this.#problem.hidden = !message;
    this.#problem.textContent = message ?? "";
  }

  redraw() {
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }

  stop() {
    this.cursor.pause();
    this.#listeners.abort();
    cancelAnimationFrame(this.#frame);
    clearTimeout(this.#addressTimer);
  }

  /** Opens where the address says, else on the likely origin, else on the first agent. */
  #restore() {
    const { cursor, model } = this;
    const view = this.#address.read();
    const named = model.findings.find((finding) => finding.id === view.get("finding"));
    if (model.stepById.has(view.get("step"))) {
      cursor.open(view.get("step"));
      cursor.finding = named ?? cursor.finding;
    } else if (named ?? model.origin) cursor.openFinding(named ?? model.origin);
    else cursor.open((model.runs[0]?.step ?? cursor.rows[0].step).id);
    cursor.fact = view.get("fact") ?? "";
    if (PANELS.some(({ name }) => name === view.get("panel"))) cursor.show(view.get("panel"));
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    for (const part of this.#parts) part.draw();
    this.element.dataset.step = this.cursor.step.id;
    this.#addressTimer ??= setTimeout(() => this.writeAddress(), ADDRESS_MS);
  }

  writeAddress() {
    clearTimeout(this.#addressTimer);
    this.#addressTimer = null;
    const { step, panel, finding, fact } = this.cursor;
    this.#address.write({
      step: step.id,
      panel,
      ...(finding && finding !== this.model.origin && { finding: finding.id }),
      ...(panel === "follow" && fact && { fact }),
    });
  }
}
