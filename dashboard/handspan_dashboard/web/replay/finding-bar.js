// The finding in hand: which agent, at which step, on what evidence.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { evidenceLink, findingTitle } from "./panels/findings.js";

const QUOTES = 2;

export class FindingBar {
  element = h("section", { "aria-label": "Finding" });
  #replay;
  #finding = null;

  constructor(replay) {
    this.#replay = replay;
  }

  draw() {
    const { cursor, model } = this.#replay;
    const { finding } = cursor;
    if (finding === this.#finding) return;
    this.#finding = finding;
    this.element.hidden = !finding;
    if (!finding) return;
    const position = model.findings.indexOf(finding);
    const pager = (by, shape, label) =>
      h(
        "button.square",
        {
          "aria-label": label,
          title: label,
          "data-focus": label,
          onclick: () =>
            cursor.openFinding(model.findings.at((position + by) % model.findings.length)),
        },
        icon(shape),
      );
    const focused = this.element.getRootNode().activeElement?.dataset.focus;
    this.element.className = `finding-bar ${finding.severity}`;
    fill(
      this.element,
      h(
        ".row",
        findingTitle(this.#replay, finding),
        model.findings.length > 1 &&
          h(
            ".row.end.pager.small.muted",
            pager(-1, "previous", "Previous finding (p)"),
            `${position + 1} of ${model.findings.length}`,
            pager(1, "next", "Next finding (n)"),
          ),
      ),
      h("p.message.clip", { title: finding.message }, finding.message),
      h(
        ".row.quotes.small",
        finding.evidence.slice(0, QUOTES).map((item) => evidenceLink(this.#replay, finding, item)),
      ),
      h("p.help.clip.small.muted", { title: finding.help }, `Help: ${finding.help}`),
    );
    this.element.querySelector(`[data-focus="${focused}"]`)?.focus();
  }
}
