// The session's task, its totals, and what can be done with it.
import { fill, h } from "../shared/dom.js";
import { clock, cost, count, duration, exactTime, plural, time } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { chip } from "../shared/marks.js";
import { followLink, navigate } from "../shared/navigate.js";
import { isFault, worse } from "./model.js";

export class Header {
  element = h("header.header");
  #replay;
  #model = null;

  constructor(replay) {
    this.#replay = replay;
  }

  compare() {
    this.#replay.writeAddress();
    navigate(this.#compareUrl());
  }

  #compareUrl() {
    return `/compare?a=${this.#model.traceId}`;
  }

  draw() {
    const { model, source, keys } = this.#replay;
    if (model === this.#model) return;
    this.#model = model;
    const facts = [
      model.place.join(" "),
      plural(model.runs.length, "agent"),
      model.tokens === null ? "tokens not recorded" : `${count(model.tokens)} tokens`,
      model.cost !== null && cost(model.cost),
      duration(model.duration),
      time(model.startedAt),
      !model.settled && `last active at ${clock(model.startedAt + model.duration)}`,
      model.id,
    ];
    fill(
      this.element,
      h(
        ".grow",
        h("h1.clip", { title: model.task }, model.task || `Session ${model.id}`),
        h(
          "p.clip.muted.small",
          { title: exactTime(model.startedAt) },
          facts.filter(Boolean).join("  ·  "),
        ),
      ),
      this.#verdicts(),
      source.isLive && [
        h(
          "a.button",
          { href: this.#compareUrl(), onclick: followLink, title: "Compare with a good run (c)" },
          icon("compare"),
          "Compare",
        ),
        h(
          "a.button",
          {
            href: source.url("export"),
            download: `replay-${model.traceId}.html`,
            title: "Save as one file that works offline",
          },
          icon("download"),
          "Save",
        ),
      ],
      h(
        "button.button",
        { onclick: () => keys.dialog.showModal(), title: "Keyboard shortcuts (?)" },
        icon("keys"),
        "Keys",
      ),
    );
  }

  #verdicts() {
    const { findings, gaps, crashes, settled, runs } = this.#model;
    const faults = findings.filter(isFault);
    const notes = findings.length - faults.length;
    const tone = faults.map((finding) => finding.severity).reduce(worse, null);
    const isClean = !tone && settled && !crashes.length;
    const isScored = runs.some((run) => run.scored);
    const chips = [
      !settled && chip("running", "Running"),
      runs.some((run) => !run.parent && run.status === "cut-off") && chip("warning", "Cut off"),
      tone && chip(tone, plural(faults.length, "finding")),
      isClean &&
        (isScored
          ? chip("good", notes ? "No faults" : "No findings")
          : chip("quiet", "Not scored")),
      notes > 0 && chip("quiet", plural(notes, "note"), "note"),
      crashes.length > 0 && chip("warning", "Not fully scored"),
      gaps.length > 0 && chip("quiet", plural(gaps.length, "gap"), "gap"),
    ];
    const onclick = () => this.#replay.cursor.show("findings");
    return chips.filter(Boolean).map((each) => h("button.verdict", { onclick }, each));
  }
}
