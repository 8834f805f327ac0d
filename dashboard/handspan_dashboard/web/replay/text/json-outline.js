// Reads JSON as an outline of keys and values. Each is a range of the text, so marks still fit.
// It only scans, so it also reads JSON that was cut short.

const MAX_LENGTH = 12_000;
const MAX_LINES = 200;
const TOKEN =
  /\s*(?:"((?:[^"\\]|\\.)*)(?:"|\\?$)(\s*:)?|(\[\s*\]|\{\s*\})|([{}[\],])|(-?\d[\d.eE+-]*|true|false|null))/dy;

export const looksLikeJson = (text) => /^\s*(\{\s*["}]|\[\s*[{["\]])/.test(text);

/** Lines of `{depth, isItem, key, value, isEmpty}`, or null if this is no JSON worth outlining. */
export function jsonOutline(text) {
  if (text.length > MAX_LENGTH || !looksLikeJson(text)) return null;
  const lines = [];
  const open = [];
  let keyed = null;
  let isItem = false;
  const add = (fields) => {
    const depth = open.filter(({ indents }) => indents).length;
    lines.push({ depth, isItem: isItem || (!fields.key && open.at(-1)?.isList), ...fields });
    isItem = false;
    return lines.at(-1);
  };
  const end = text.trimEnd().length;
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < end; ) {
    const match = TOKEN.exec(text);
    if (!match || lines.length > MAX_LINES) return null;
    const [, , colon, nothing, mark] = match;
    const range = match.indices[1] ?? match.indices[3] ?? match.indices[5];
    if (colon) {
      keyed = add({ key: range });
      continue;
    }
    if (range) Object.assign(keyed ?? add({}), { value: range, isEmpty: Boolean(nothing) });
    else if (mark === "{" || mark === "[") {
      isItem ||= Boolean(open.at(-1)?.isList);
      open.push({
        isList: mark === "[",
        indents: Boolean(keyed) || (mark === "[" && !open.length),
      });
    } else if (mark !== ",") open.pop();
    keyed = null;
  }
  return lines;
}

/** The inside of a JSON string as it reads. A broken escape stays as it is. */
export const unescaped = (text) =>
  text.replace(/\\(?:u[\da-f]{4}|["\\/nrt])/gi, (escape) => {
    try {
      return JSON.parse(`"${escape}"`);
    } catch {
      return escape;
    }
  });
