/** A JSON number that is too large for a float to hold exactly, such as a 64-bit id, as it was written. */
export class LargeNumber {
  constructor(readonly digits: string) {}
}

/** While a large number passes through `JSON`, the float `FIRST_STAND_IN + 2 * index` stands in for it. */
const FIRST_STAND_IN = 2 ** 53;

/** As `JSON.parse`, but each large number is a `LargeNumber`. */
export function parseExact(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const large: LargeNumber[] = [];
  const marked = replaceLarge(text, (digits) => String(standIn(large.push(new LargeNumber(digits)) - 1)));
  if (large.length === 0) return value;
  return JSON.parse(marked, (_, part: unknown) => (isLarge(part) ? large[indexOf(part)] : part));
}

/** As `JSON.stringify`, but each `LargeNumber` is written with its own digits. */
export function stringifyExact(value: unknown): string {
  const large: string[] = [];
  const marked = JSON.stringify(value, (_, part: unknown) => {
    if (part instanceof LargeNumber) return standIn(large.push(part.digits) - 1);
    return isLarge(part) ? standIn(large.push(JSON.stringify(part)) - 1) : part;
  });
  return large.length === 0 ? marked : replaceLarge(marked, (digits) => large[indexOf(Number(digits))] ?? digits);
}

function isLarge(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function standIn(index: number): number {
  return FIRST_STAND_IN + 2 * index;
}

function indexOf(standingIn: number): number {
  return (standingIn - FIRST_STAND_IN) / 2;
}

/** Replaces each large number of valid JSON. Digits inside a string are left alone. */
function replaceLarge(json: string, replace: (digits: string) => string): string {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  const parts: string[] = [];
  let copied = 0;
  for (let token = tokens.exec(json); token; token = tokens.exec(json)) {
    if (token[0] === '"') tokens.lastIndex = endOfString(json, tokens.lastIndex);
    else if (isLarge(Number(token[0]))) {
      parts.push(json.slice(copied, token.index), replace(token[0]));
      copied = tokens.lastIndex;
    }
  }
  return parts.join('') + json.slice(copied);
}

/** The offset after the first quote that no backslash escapes. A regular expression would overflow on a long string. */
function endOfString(json: string, from: number): number {
  for (let quote = json.indexOf('"', from); ; quote = json.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (json[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
}
