// Indents one-line JSON for reading without moving any offset, so that marks still fit.

const MIN_LENGTH = 60;
const MAX_LENGTH = 50_000;

export const looksLikeJson = (text) => /^\s*(\{\s*["}]|\[\s*[{["\d\]])/.test(text);

/** What to show in place of single characters, by offset. */
export function jsonLayout(text) {
  const layout = new Map();
  if (text.length < MIN_LENGTH || text.length > MAX_LENGTH) return layout;
  if (!looksLikeJson(text) || text.includes("\n")) return layout;
  let depth = 0;
  const indent = () => `\n${"  ".repeat(Math.max(0, Math.min(depth, 12)))}`;
  // Strings and short flat lists pass as they are.
  const tokens = /"(?:[^"\\]|\\.)*"?|\[[^[\]{}]{0,36}\]|\{\}|, ?|[{}[\]]/g;
  for (const { 0: token, index } of text.matchAll(tokens)) {
    if (token === "{" || token === "[") {
      depth += 1;
      layout.set(index, token + indent());
    } else if (token === "}" || token === "]") {
      depth -= 1;
      layout.set(index, indent() + token);
    } else if (token[0] === ",") {
      layout.set(index, `,${indent()}`);
      if (token.length > 1) layout.set(index + 1, "");
    }
  }
  return layout;
}
