// A sortable table whose rows are links. It keeps its order and focus when new data arrives.
import { fill, h } from "../shared/dom.js";
import { icon } from "../shared/icons.js";
import { followLink } from "../shared/navigate.js";
import { cellContent } from "./cells.js";

const sortings = new WeakMap();

function sorted(rows, sorting) {
  if (!sorting) return rows;
  const valueOf = (row) => row.cells[sorting.column].value;
  const order = (a, b) => (typeof a === "string" ? a.localeCompare(b) : a - b) * sorting.direction;
  const known = rows.filter((row) => valueOf(row) !== undefined);
  known.sort((a, b) => order(valueOf(a), valueOf(b)));
  return [...known, ...rows.filter((row) => valueOf(row) === undefined)];
}

function head(column, direction, onclick) {
  const order = direction && (direction > 0 ? "ascending" : "descending");
  return h(
    "th",
    { class: column.kind, style: { width: column.width ?? "auto" }, "aria-sort": order },
    h(
      "button",
      { title: column.help || null, "data-focus": column.title, onclick },
      column.title,
      direction && icon(direction > 0 ? "up" : "down"),
    ),
  );
}

function body(row, { columns }) {
  const cells = row.cells.map((cell, index) => {
    const content = cellContent(columns[index], cell);
    const linked = row.link && index === 0;
    return h(
      "td",
      { class: columns[index].kind },
      linked ? h("a", { href: row.link, "data-focus": row.link }, content) : content,
    );
  });
  if (!row.link) return h("tr", cells);
  const onclick = (event) => followLink(event, row.link);
  return h("tr.linked", { onclick }, cells);
}

function moveFocus(event) {
  const sibling = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const link = sibling && event.target.closest("tr")[sibling]?.querySelector("a");
  if (!link) return;
  event.preventDefault();
  link.focus();
}

function draw(root, data) {
  const sorting = sortings.get(root);
  const focused = root.getRootNode().activeElement?.dataset.focus;
  const heads = data.columns.map((column, index) => {
    const direction = sorting?.column === index ? sorting.direction : null;
    const firstDirection = ["number", "share", "time"].includes(column.kind) ? -1 : 1;
    return head(column, direction, () => {
      sortings.set(root, { column: index, direction: direction ? -direction : firstDirection });
      draw(root, data);
    });
  });
  const rows = sorted(data.rows, sorting).map((row) => body(row, data));
  fill(
    root,
    h(".card", h("table", h("thead", h("tr", heads)), h("tbody", { onkeydown: moveFocus }, rows))),
  );
  for (const element of root.querySelectorAll("[data-focus]")) {
    if (element.dataset.focus === focused) element.focus({ preventScroll: true });
  }
}

export default function render({ parentElement, data }) {
  draw(parentElement.querySelector(".root"), data);
  // Most rows lead to the replay, so have its modules ready.
  import("../replay/component.js");
}
