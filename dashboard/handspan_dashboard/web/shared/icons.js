// Each state has a shape of its own, so that colour is never the only signal.
import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  good: "M3 8.5l3.2 3.2L13 4.5",
  error: `${RING}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  warning: "M8 2L14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  note: `${RING}M8 7.5v3.5M8 5v.01`,
  running: `${RING}M8 4.5V8l2.5 1.5`,
  quiet: "M4.5 8h7",
  gap: "M2 8h3.5M10.5 8H14M7.2 4.5L5.8 11.5M10.2 4.5L8.8 11.5",
  agent: "M8 2.5a2.6 2.6 0 1 0 0 5.2a2.6 2.6 0 0 0 0-5.2M3 13.5c.4-2.4 2.3-3.5 5-3.5s4.6 1.1 5 3.5",
  model: "M2.5 3h11v8H7.5l-3 2.5V11h-2z",
  tool: "M3 4.5L6.5 8L3 11.5M8.5 12H13",
  handoff: "M8 13.5V3M4 7l4-4l4 4",
  transfer: "M2.5 8H13M9 4l4 4l-4 4",
  answer: "M4 14V2.5h8.5L10.5 5.5l2 3H4",
  plumbing: "M8 6.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 0 0 0-3",
  down: "M4.5 6.5L8 10l3.5-3.5",
  up: "M4.5 9.5L8 6l3.5 3.5",
  next: "M6.5 4.5L10 8l-3.5 3.5",
  previous: "M9.5 4.5L6 8l3.5 3.5",
  first: "M11 4.5L7.5 8l3.5 3.5M4.5 4.5v7",
  last: "M5 4.5L8.5 8L5 11.5M11.5 4.5v7",
  play: "M5 3.5v9L12.5 8z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5L14 14",
  download: "M8 2.5V10M5 7.5l3 3l3-3M3 13.5h10",
  compare: "M2.5 5.5H12M9.5 3L12 5.5L9.5 8M13.5 10.5H4M6.5 8L4 10.5L6.5 13",
  keys: "M1.5 4h13v8h-13zM4.5 6.8v.01M8 6.8v.01M11.5 6.8v.01M5.5 9.5h5",
  added: "M8 3.5v9M3.5 8h9",
  removed: "M3.5 8h9",
  rewritten: "M3 13l.6-3L11 2.6L13.4 5L6 12.4z",
  compacted: "M5 2.5l3 3l3-3M5 13.5l3-3l3 3M3 8h10",
};

/** With a label it is announced; without one it is decoration. */
export function icon(name, label) {
  const aria = label ? { role: "img", "aria-label": label } : { "aria-hidden": "true" };
  return svg("svg.icon", { viewBox: "0 0 16 16", ...aria }, svg("path", { d: PATHS[name] }));
}
