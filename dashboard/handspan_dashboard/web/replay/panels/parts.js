// Pieces that several panels are made of.
import { h } from "../../shared/dom.js";
import { mark } from "../../shared/marks.js";

/** A column that scrolls on its own, by keyboard too. */
export const pane = (title, aside, ...content) =>
  h(
    "section.pane",
    { tabindex: 0, "aria-label": title },
    h("header.row", h("h2.clip", title), aside && h("span.end.small.muted", aside)),
    content,
  );

export const group = (title, aside, ...content) =>
  h(
    "section.group",
    { "aria-label": title },
    h(".row", h("h3", title), aside && h("span.end.small", aside)),
    content,
  );

export const absent = (text) => h("p.absent", text);

/** One line of a checklist. */
export const item = (tone, label, ...content) =>
  h("li.item", mark(tone, label), h(".grow", content));

export const link = (label, onclick) => h("button.link", { onclick }, label);

/** The passages to highlight in texts that come from these spans. */
export function quotesAt({ cursor }, ...stepIds) {
  const quotes = (cursor.finding?.evidence ?? []).filter(({ step }) => stepIds.includes(step));
  const picked = cursor.quote && stepIds.includes(cursor.step.id) ? [cursor.quote] : [];
  return [...picked, ...quotes.map(({ quote }) => quote)];
}

export const highlightKey = ({ cursor }) =>
  `${cursor.finding?.id} ${cursor.quote && cursor.step.id + cursor.quote}`;
