// The tabs, and the panel that the cursor drives.
//
// A panel has `needs(replay)`, the [kind, id] of the piece that it draws; `key(replay)`, which
// changes when it must be drawn again; `draw(replay, piece)`; and perhaps `update(replay, body)`.
import { fill, h } from "../../shared/dom.js";
import { empty } from "../../shared/marks.js";
import { findingsPanel } from "./findings.js";
import { followPanel } from "./follow.js";
import { handoffPanel } from "./handoff.js";
import { spanPanel } from "./span.js";
import { windowPanel } from "./window.js";

export const PANELS = [handoffPanel, windowPanel, followPanel, spanPanel, findingsPanel];

const LOOK_AHEAD = 12;

export class Panels {
  #replay;
  #tabs;
  #body = h(".body", { role: "tabpanel" });
  #where = h("span.where.clip.small.muted");
  #follow;
  #selected = "";
  #drawn = {};
  #wantsFocus = false;

  constructor(replay) {
    this.#replay = replay;
    this.#tabs = PANELS.map(({ name, title }, index) =>
      h(
        "button.tab",
        { role: "tab", title: `${title} (${index + 1})`, onclick: () => replay.cursor.show(name) },
        title,
      ),
    );
    this.#follow = h("button.button.offer", {
      hidden: "",
      onclick: () => replay.cursor.follow(this.#selected),
    });
    this.element = h(
      ".panels",
      { onpointerup: () => setTimeout(() => this.#offerSelection()) },
      h(".row.bar", h(".tabs", { role: "tablist" }, this.#tabs), this.#follow, this.#where),
      this.#body,
    );
  }

  #selection() {
    return String(this.element.getRootNode().getSelection?.() ?? getSelection()).trim();
  }

  #offerSelection() {
    this.#selected = this.#selection();
    this.#follow.hidden = !this.#selected;
    fill(this.#follow, h("span.clip", `Follow “${this.#selected.slice(0, 60)}”`), h("kbd", "f"));
  }

  followSelection() {
    const { cursor } = this.#replay;
    const selected = this.#selection();
    this.#wantsFocus = !selected;
    cursor.follow(selected || cursor.fact);
    // Drawn now, or the first letters typed would be taken for shortcuts.
    this.draw();
  }

  draw() {
    const replay = this.#replay;
    const { cursor, model, source } = replay;
    const panel = PANELS.find(({ name }) => name === cursor.panel);
    this.#tabs.forEach((tab, index) => tab.setAttribute("aria-selected", PANELS[index] === panel));
    this.#where.textContent = model.nameOf(cursor.step);

    const key = `${panel.name} ${panel.key(replay)}`;
    if (key !== this.#drawn.key || model !== this.#drawn.model) {
      const need = panel.needs(replay);
      const piece = need ? source.piece(...need) : { value: null };
      const isWaiting = !("value" in piece || piece.error);
      this.#body.setAttribute("aria-busy", isWaiting);
      if (isWaiting) return void piece.ready.then(() => replay.redraw());
      this.#show(panel, piece, key);
    }
    this.#body.setAttribute("aria-busy", false);
    panel.update?.(replay, this.#body);
    if (this.#wantsFocus) this.#body.querySelector("input")?.select();
    this.#wantsFocus = false;
    this.#fetchAhead(panel);
  }

  #show(panel, { value, error }, key) {
    const panes = () => [...this.#body.querySelectorAll(".pane")];
    // The same key means that the session has grown, which must not disturb the reader.
    const scrolls = key === this.#drawn.key ? panes().map((pane) => pane.scrollTop) : null;
    const typing = scrolls && this.#body.querySelector("input:focus");
    this.#body.setAttribute("aria-label", panel.title);
    this.#body.className = `body ${panel.name}-panel`;
    fill(
      this.#body,
      error
        ? empty("This panel could not be loaded", error.message)
        : panel.draw(this.#replay, value),
    );
    this.#drawn = { key, model: this.#replay.model };
    this.#follow.hidden = true;
    const input = typing && this.#body.querySelector("input");
    if (input) Object.assign(input, { value: typing.value }).focus();
    panes().forEach((pane, index) => {
      if (scrolls) pane.scrollTop = scrolls[index];
      else if (panel !== windowPanel || index === 0 || this.#replay.cursor.quote)
        pane.querySelector("mark.quoted")?.scrollIntoView({ block: "nearest" });
    });
  }

  #fetchAhead(panel) {
    const { cursor, source } = this.#replay;
    if (!source.isLive || panel.needs(this.#replay)?.[0] !== "run") return;
    const near = cursor.rows.slice(Math.max(0, cursor.position - 1), cursor.position + LOOK_AHEAD);
    for (const run of new Set(near.map((row) => row.step.run)))
      if (run) source.piece("run", run.id);
  }
}
