// The shortcuts, and the list of them.
import { h } from "../shared/dom.js";
import { PANELS } from "./panels/panels.js";

const NAMES = { ArrowRight: "→", ArrowLeft: "←", ArrowDown: "↓", ArrowUp: "↑", " ": "Space" };
const SCROLLING = new Set(["ArrowDown", "ArrowUp", "Home", "End", " "]);

function shortcuts(replay) {
  const { cursor } = replay;
  return {
    Move: [
      [["ArrowRight", "ArrowDown", "j"], "Next step", () => cursor.move(1)],
      [["ArrowLeft", "ArrowUp", "k"], "Previous step", () => cursor.move(-1)],
      [["n"], "Next finding", () => cursor.moveFinding(1)],
      [["p"], "Previous finding", () => cursor.moveFinding(-1)],
      [["]"], "Next handoff", () => cursor.moveHandoff(1)],
      [["["], "Previous handoff", () => cursor.moveHandoff(-1)],
      [["."], "This agent's next model call", () => cursor.moveCall(1)],
      [[","], "This agent's previous model call", () => cursor.moveCall(-1)],
      [["u"], "Up to the agent", () => cursor.goToParent()],
      [["Home"], "First step", () => cursor.goToRow(0)],
      [["End"], "Last step", () => cursor.goToRow(Infinity)],
      [[" "], "Play or pause", () => cursor.togglePlay()],
    ],
    Show: [
      ...PANELS.map(({ name, title }, index) => [[`${index + 1}`], title, () => cursor.show(name)]),
      [["f"], "Follow the selected text, or type some", () => replay.panels.followSelection()],
      [["/"], "Find a step", () => replay.tree.search.focus()],
      [["x"], "Fold or unfold", () => cursor.toggleFold()],
      [["a"], "All spans, with the framework's own", () => cursor.togglePlumbing()],
      ...(replay.source.isLive
        ? [[["c"], "Compare with a good run", () => replay.header.compare()]]
        : []),
      [["?"], "This list", () => replay.keys.dialog.showModal()],
    ],
  };
}

/** Whether the focused element has its own use for this key. */
function isTaken(target, key) {
  if (target.closest('textarea, select, input:not([type="range"]), [role="menu"]')) return true;
  if (key === " " && target.closest("button, a, summary")) return true;
  return SCROLLING.has(key) && target.matches(".pane");
}

export class Keys {
  #actions = new Map();

  constructor(replay, signal) {
    const groups = Object.entries(shortcuts(replay));
    for (const [keys, , action] of groups.flatMap(([, list]) => list)) {
      for (const key of keys) this.#actions.set(key, action);
    }
    const close = () => this.dialog.close();
    this.dialog = h(
      "dialog.card.shortcuts",
      {
        "aria-label": "Keyboard shortcuts",
        onclick: (event) => event.target === this.dialog && close(),
      },
      h(
        ".row",
        h("h2.grow", "Keyboard shortcuts"),
        h("button.button", { onclick: close }, "Close"),
      ),
      h(
        ".groups",
        groups.map(([title, list]) =>
          h(
            "section",
            h("h3", title),
            list.map(([keys, label]) =>
              h(
                ".row",
                h("span.grow", label),
                keys.map((key) => h("kbd", NAMES[key] ?? key)),
              ),
            ),
          ),
        ),
      ),
    );
    addEventListener("keydown", (event) => this.#press(event), { signal, capture: true });
  }

  #press(event) {
    const [target] = event.composedPath();
    // Some layouts type brackets with AltGr, which also reports Ctrl and Alt.
    const isModified =
      (event.metaKey || event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
    if (isModified || this.dialog.open || !(target instanceof Element)) return;
    if (event.key === "Escape") return target.blur();
    const action = this.#actions.get(event.key);
    if (!action || isTaken(target, event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  }
}
