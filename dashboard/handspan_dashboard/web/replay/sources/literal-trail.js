// Follows a fact in a saved file, where no server can match it in other forms.
import { patternFor } from "../text/matching.js";
import { expand } from "../ranges.js";

const AROUND = 80;

export function literalTrail({ outline, runs }, textOf, fact) {
  const pattern = patternFor(fact);
  const steps = new Map(outline.steps.map((step) => [step.id, step]));
  const trail = { sightings: [], losses: [], literal: true };

  function quoteIn(...refs) {
    for (const text of refs.filter(Boolean).map(textOf)) {
      const at = text.search(pattern);
      if (at >= 0) return text.slice(Math.max(0, at - AROUND), at + fact.length + AROUND);
    }
    return null;
  }

  for (const { id: run, kind } of outline.runs) {
    const { brief, seen, result, messages, calls } = runs[run];
    let held = false;
    const note = (place, step, edge, quote, losesIt = false) => {
      const sighting = { place, run, step, at: (steps.get(step) ?? steps.get(run))[edge], quote };
      if (quote) trail.sightings.push(sighting);
      else if (losesIt) trail.losses.push(sighting);
      return Boolean(quote);
    };
    const quotes = messages.map((message) =>
      quoteIn(message.text, ...(message.requests ?? []).map((request) => request.arguments)),
    );

    note(kind ? "brief" : "task", run, "start", quoteIn(brief.text));
    let inLastWindow = false;
    for (const call of calls.filter((each) => each.recorded)) {
      const quote = expand(call.window, quotes).find(Boolean);
      inLastWindow = note("window", call.step, "start", quote, inLastWindow);
      held ||= inLastWindow;
    }
    for (const tool of seen.filter((each) => !each.children)) {
      held = note("tool-result", tool.step, "end", quoteIn(tool.result)) || held;
    }
    const carried = note(kind ? "handoff" : "answer", run, "end", quoteIn(result.produced), held);
    if (result.delivery && result.delivery !== "unknown") {
      note("received", run, "end", quoteIn(result.received), carried);
    }
  }
  trail.sightings.sort((a, b) => a.at - b.at);
  return trail;
}
