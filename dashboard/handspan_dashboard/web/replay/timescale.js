// Places a time along the lanes, from 0 to 1. Long waits between a session's turns are shortened.

const LONGEST_WAIT = 0.04;

export function timescale(model) {
  const stretches = [];
  for (const { start, end } of model.steps
    .filter((step) => !step.parent)
    .sort((a, b) => a.start - b.start)) {
    const last = stretches.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else stretches.push({ start, end });
  }
  const busy = stretches.reduce((sum, { start, end }) => sum + end - start, 0);
  let width = 0;
  stretches.forEach((stretch, index) => {
    if (index) width += Math.min(stretch.start - stretches[index - 1].end, busy * LONGEST_WAIT);
    stretch.offset = width;
    width += stretch.end - stretch.start;
  });
  return (time) => {
    const stretch = stretches.findLast(({ start }) => start <= time) ?? stretches[0];
    const along = stretch.offset + Math.max(0, Math.min(time, stretch.end) - stretch.start);
    return width ? along / width : 0;
  };
}
