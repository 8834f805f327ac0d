// Numbers as handspan_collector.display writes them, and times in the reader's own zone.

const UNKNOWN = "–";
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const known = (write) => (value) =>
  value === null || value === undefined ? UNKNOWN : write(value);

export const count = known((value) => whole.format(value));
export const score = known((value) => value.toFixed(2));
export const percent = known((share) => `${count(share * 100)}%`);
export const cost = known((usd) =>
  usd > 0 && usd < 0.00005 ? "<$0.0001" : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`,
);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const signed = (number) => `${number < 0 ? "−" : "+"}${count(Math.abs(number))}`;

export const duration = known((ms) => {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return seconds % 60 ? `${minutes} min ${seconds % 60} s` : `${minutes} min`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
});

const dates = (options) => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
const thisYear = dates({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
const otherYear = dates({ dateStyle: "medium" });
const inFull = dates({ dateStyle: "medium", timeStyle: "long" });
const ofDay = dates({ timeStyle: "medium" });

export const clock = (epochMs) => ofDay.format(epochMs);
export const exactTime = (epochMs) => inFull.format(epochMs);

export function time(epochMs) {
  const minutes = Math.floor((Date.now() - epochMs) / 60_000);
  if (minutes === 0) return "just now";
  if (minutes > 0 && minutes < 60) return `${minutes} min ago`;
  const isThisYear = new Date(epochMs).getFullYear() === new Date().getFullYear();
  return (isThisYear ? thisYear : otherYear).format(epochMs);
}
