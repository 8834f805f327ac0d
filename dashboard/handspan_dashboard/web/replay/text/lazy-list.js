// A list that draws its items as they are scrolled to.
import { h } from "../../shared/dom.js";
import { count } from "../../shared/format.js";

const BATCH = 12;

/** `around` is an item that must be drawn from the start. */
export function lazyList(items, draw, around = 0) {
  const list = h(".stack");
  let first = around < BATCH ? 0 : around - BATCH / 4;
  let next = first;
  const drawn = (from, to) =>
    items.slice(from, to).map((item, offset) => draw(item, from + offset));

  const earlier = h("button.link.small", { onclick: showEarlier });
  const later = h("button.link.small", { onclick: showLater });
  const observer = new IntersectionObserver(
    (entries) => entries.at(-1).isIntersecting && showLater(),
  );

  function label() {
    earlier.textContent = `Show ${count(first)} earlier`;
    later.textContent = `Show ${count(items.length - next)} more`;
    earlier.hidden = first === 0;
    later.hidden = next >= items.length;
    observer.disconnect();
    if (!later.hidden) observer.observe(later);
  }

  function showEarlier() {
    const from = Math.max(0, first - BATCH);
    earlier.after(...drawn(from, first));
    first = from;
    label();
  }

  function showLater() {
    later.before(...drawn(next, (next += BATCH)));
    label();
  }

  list.append(earlier, later);
  showLater();
  return list;
}
