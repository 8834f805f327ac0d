// Windows arrive as ranges into a run's list of distinct messages.

export const expand = (ranges, items) =>
  (ranges ?? []).flatMap(([from, to]) => items.slice(from, to));
