// Step, play and scrub, with the time and tokens spent as of the cursor.
import { fill, h } from "../shared/dom.js";
import { count, duration } from "../shared/format.js";
import { icon } from "../shared/icons.js";

export class Transport {
  #replay;
  #play;
  #scrubber;
  #isPlaying = null;
  #position = h("span.position", { role: "status" });
  #spent = h("span.spent.muted");

  constructor(replay) {
    this.#replay = replay;
    const { cursor } = replay;
    const button = (shape, label, onclick) =>
      h("button.square", { "aria-label": label, title: label, onclick }, icon(shape));
    this.#play = button("play", "Play or pause (Space)", () => cursor.togglePlay());
    this.#scrubber = h("input.grow", {
      type: "range",
      min: 0,
      "aria-label": "Step",
      oninput: (event) => cursor.goToRow(event.target.valueAsNumber),
    });
    this.element = h(
      ".transport.small",
      h(
        ".row.buttons",
        button("first", "First step (Home)", () => cursor.goToRow(0)),
        button("previous", "Previous step (←)", () => cursor.move(-1)),
        this.#play,
        button("next", "Next step (→)", () => cursor.move(1)),
        button("last", "Last step (End)", () => cursor.goToRow(Infinity)),
      ),
      this.#position,
      this.#scrubber,
      this.#spent,
      h(".row.key.muted", h("i.model"), "model", h("i.tool"), "tool"),
    );
  }

  draw() {
    const { cursor, model } = this.#replay;
    const { position, rows, step, isPlaying } = cursor;
    if (isPlaying !== this.#isPlaying) fill(this.#play, icon(isPlaying ? "pause" : "play"));
    this.#isPlaying = isPlaying;
    this.#scrubber.max = rows.length - 1;
    this.#scrubber.value = position;
    this.#scrubber.setAttribute("aria-valuetext", model.nameOf(step));
    this.#position.textContent = `Step ${position < 0 ? "–" : count(position + 1)} of ${count(rows.length)}`;
    const tokens = model.tokens === null ? "" : ` · ${count(model.tokensAt(step))} tokens so far`;
    this.#spent.textContent = `${duration(model.timeOf(step))}${tokens}`;
  }
}
