// The small marks that every component draws alike.
import { h } from "./dom.js";
import { icon } from "./icons.js";

export const chip = (tone, text, shape = tone) =>
  h("span.chip", { class: tone }, icon(shape), text);

export const mark = (tone, label) =>
  h("span.toned", { class: tone, title: label }, icon(tone, label));

export function meter(share, tone) {
  const width = `${Math.min(1, Math.max(0, share)) * 100}%`;
  return h("span.meter", { class: tone }, h("i", { style: { width } }));
}

export function scoreTone(value) {
  if (value === null || value === undefined) return "quiet";
  if (value >= 1) return "good";
  return value > 0.5 ? "warning" : "error";
}

export const empty = (title, text, ...more) => h(".empty", h("h2", title), h("p", text), more);
