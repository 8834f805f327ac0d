// How each kind of column draws a cell.
import { h } from "../shared/dom.js";
import { exactTime, time } from "../shared/format.js";
import { icon } from "../shared/icons.js";
import { mark, meter, scoreTone } from "../shared/marks.js";

const toneOf = (cell) => (cell.tone === "muted" ? "quiet" : cell.tone);

const line = (cell) =>
  h(".clip", { title: cell.text, class: cell.tone && `toned ${toneOf(cell)}` }, cell.text);

const KINDS = {
  text: line,
  code: line,
  number: line,
  time: (cell) => h(".clip", { title: exactTime(cell.value) }, time(cell.value)),
  score: (cell) =>
    h(
      ".gauge",
      { class: cell.value < 1 && "low" },
      cell.text,
      meter(cell.value, scoreTone(cell.value)),
    ),
  share: (cell) =>
    h(
      ".gauge",
      { class: cell.value > 1 && "low" },
      cell.value > 1 && [mark("error", "over"), " "],
      cell.text,
      meter(cell.value, cell.value > 1 ? "error" : "note"),
    ),
  finding(cell) {
    const tone = toneOf(cell) || "quiet";
    return h(".row.verdict.toned", { class: tone }, icon(tone, tone), h("span.clip", cell.text));
  },
};

export function cellContent(column, cell) {
  const noteClass = cell.noteTone ? `toned ${cell.noteTone}` : "muted";
  return [
    cell.value === undefined ? h(".absent", cell.text) : KINDS[column.kind](cell),
    cell.note && h(".clip.small", { title: cell.note, class: noteClass }, cell.note),
  ];
}
