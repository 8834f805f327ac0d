// A trace text with its marks. A long one shows a part, and loads more on request.
import { fill, h } from "../../shared/dom.js";
import { count } from "../../shared/format.js";
import { jsonOutline, looksLikeJson, unescaped } from "./json-outline.js";
import { marksFor } from "./matching.js";

// More than this at once makes the browser's layout stall.
const PAGE = 20_000;
const SLACK = 120;

// What the reader has opened stays open as the cursor moves and the session grows.
const opened = new Map();

function pieces(text, from, to, marks, read = (part) => part) {
  const inView = marks.filter((mark) => mark.end > from && mark.start < to);
  const edges = inView
    .flatMap(({ start, end }) => [start, end])
    .filter((at) => at > from && at < to);
  const cuts = [...new Set([from, ...edges, to])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const content = read(text.slice(start, end));
    const covering = inView.filter((mark) => mark.start <= start && mark.end >= end);
    return covering.reduce(
      (inner, mark) =>
        mark.wrap?.(inner, mark.end === end) ?? h("mark", { class: mark.className }, inner),
      content,
    );
  });
}

function outlined(text, lines, marks) {
  const part = (range) => pieces(text, ...range, marks, unescaped);
  return lines.map(({ depth, isItem, key, value, isEmpty }) =>
    h(
      ".outline-line",
      { class: isItem && "bullet", style: { "--depth": Math.min(depth, 8) } },
      key && h("span.muted", part(key), ": "),
      value && (isEmpty ? h("span.muted", "none") : part(value)),
    ),
  );
}

function save(text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  h("a", { href, download: "text.txt" }).click();
  URL.revokeObjectURL(href);
}

/**
 * `marks` are `{start, end}` with a `className` or a `wrap(content, isLast)`. `quotes` are found
 * and highlighted, and the first is brought into view. `outline` shows JSON as keys and values.
 */
export function textBlock(
  source,
  ref,
  { marks = [], quotes = [], limit = 1200, outline = false } = {},
) {
  const block = h(".text");
  const { length } = ref;
  let isRaw = !outline;

  async function load(then) {
    try {
      then(await source.whole(ref));
    } catch (error) {
      block.append(h("p.toned.error.small", error.message));
    }
  }

  const view = (range) => (event) =>
    load(() => {
      if (range) opened.set(ref.id, range);
      else opened.delete(ref.id);
      const { textContent } = event.target;
      draw();
      const buttons = [...block.querySelectorAll(".more button")];
      (buttons.find((button) => button.textContent === textContent) ?? buttons[0])?.focus({
        preventScroll: true,
      });
      if (textContent !== "Show all") block.scrollIntoView({ block: "nearest" });
    });

  function controls(from, to) {
    const link = (label, onclick) => h("button.link", { onclick }, label);
    const isOpen = opened.has(ref.id);
    if (length <= PAGE) {
      return isOpen
        ? link("Show less", view(null))
        : [link("Show all", view([0, length])), `${count(length)} characters`];
    }
    const start = isOpen ? to : from;
    return [
      from > 0 && link("Show earlier", view([Math.max(0, from - PAGE), from])),
      to < length && link("Show more", view([start, Math.min(length, start + PAGE)])),
      isOpen && link("Show less", view(null)),
      link("Save", () => load(save)),
      `characters ${count(from + 1)} to ${count(to)} of ${count(length)}`,
    ];
  }

  function toggleRaw() {
    isRaw = !isRaw;
    draw();
    block.querySelector(".more button").focus();
  }

  function draw() {
    const text = source.known(ref);
    const found = marksFor(text, quotes);
    const lines = outline && text.length === length && jsonOutline(text);
    const toggle =
      lines && h("button.link", { onclick: toggleRaw }, isRaw ? "As an outline" : "As JSON");
    if (lines && !isRaw) {
      fill(
        block,
        h(".content", outlined(text, lines, [...marks, ...found])),
        h(".more.small", toggle),
      );
      return true;
    }
    const isShort = text.length === length && length <= limit + SLACK;
    const focus = found[0]?.end > limit ? Math.max(0, found[0].start - SLACK) : 0;
    const preview = [focus, Math.min(text.length, Math.max(focus + limit, found[0]?.end ?? 0))];
    const chosen = text.length === length && opened.get(ref.id);
    const [from, to] = isShort ? [0, length] : chosen || preview;
    const start = text.slice(0, 200);
    fill(
      block,
      h(
        ".content",
        { class: (looksLikeJson(start) || start.includes("\t")) && "code", dir: "auto" },
        from > 0 && "… ",
        pieces(text, from, to, [...marks, ...found]),
        to < length && " …",
      ),
      (toggle || !isShort) &&
        h(".more.row.wrap.small.muted", toggle, !isShort && controls(from, to)),
    );
    return found.length > 0;
  }

  const isFound = draw();
  const needsAll =
    (quotes.length && !isFound) || (outline && length <= PAGE && looksLikeJson(source.known(ref)));
  if (needsAll && source.known(ref).length < length) load(draw);
  return block;
}
