// Finds a quote in the text that it came from, whatever became of its spacing and ends.

export function patternFor(quote) {
  const bare = quote.trim().replace(/^…\s*|\s*…$/g, "");
  const escaped = bare
    .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
    // The text may be JSON, with its escapes, and may group digits differently.
    .replace(/\s+/g, "(?:\\s|\\\\[nrt])+")
    .replace(/"/g, '\\\\?"')
    .replace(/(?<=\d),?(?=\d{3})/g, ",?");
  // "35" is not in "135".
  const before = /^\d/.test(bare) ? "(?<![\\d.])" : "";
  const after = /\d$/.test(bare) ? "(?!\\d)" : "";
  return new RegExp(bare ? before + escaped + after : "(?!)", "gi");
}

const MAX_MATCHES = 50;

export function marksFor(text, quotes, className = "quoted") {
  const marks = [];
  for (const quote of quotes) {
    for (const match of text.matchAll(patternFor(quote))) {
      marks.push({ start: match.index, end: match.index + match[0].length, className });
      if (marks.length >= MAX_MATCHES) break;
    }
  }
  return marks;
}
