// Reads and writes JSON without rounding large numbers, such as the 64-bit ids in an imported conversation.
//
// `JSON.parse` and `JSON.stringify` still do the work. While a value passes through them, each large number is replaced
// by a placeholder: a float that encodes the index of the real number in a list that is kept on the side.

/** A JSON number that is too large for a float to hold exactly. It keeps the digits as they were written. */
export class LargeNumber {
  constructor(readonly digits: string) {}
}

/** Placeholders count as large numbers themselves, so no ordinary number can be mistaken for a placeholder. */
const FIRST_PLACEHOLDER = 2 ** 53;
/** Above 2 ** 53, a float can hold only every second integer. */
const PLACEHOLDER_STEP = 2;

/** Like `JSON.parse`, but returns each large number as a `LargeNumber`. */
export function parseExact(json: string): unknown {
  // This throws for invalid JSON, which `replaceLargeNumbers` must never be given.
  const roundedValue: unknown = JSON.parse(json);

  const largeNumbers: LargeNumber[] = [];
  const withPlaceholders = replaceLargeNumbers(json, (digits) => {
    largeNumbers.push(new LargeNumber(digits));
    return String(placeholderFor(largeNumbers.length - 1));
  });
  if (largeNumbers.length === 0) return roundedValue;

  return JSON.parse(withPlaceholders, (_key, child: unknown) =>
    isLargeFloat(child) ? largeNumbers[indexOfPlaceholder(child)] : child,
  );
}

/** Like `JSON.stringify`, but writes each `LargeNumber` with its own digits. */
export function stringifyExact(value: unknown): string {
  const digitsByIndex: string[] = [];
  function addPlaceholder(digits: string): number {
    digitsByIndex.push(digits);
    return placeholderFor(digitsByIndex.length - 1);
  }

  const withPlaceholders = JSON.stringify(value, (_key, child: unknown) => {
    if (child instanceof LargeNumber) return addPlaceholder(child.digits);
    // A large float needs a placeholder too, or it would be mistaken for a placeholder below.
    return isLargeFloat(child) ? addPlaceholder(JSON.stringify(child)) : child;
  });
  if (digitsByIndex.length === 0) return withPlaceholders;

  return replaceLargeNumbers(
    withPlaceholders,
    (placeholder) => digitsByIndex[indexOfPlaceholder(Number(placeholder))] ?? placeholder,
  );
}

function isLargeFloat(value: unknown): value is number {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function placeholderFor(index: number): number {
  return FIRST_PLACEHOLDER + PLACEHOLDER_STEP * index;
}

function indexOfPlaceholder(placeholder: number): number {
  return (placeholder - FIRST_PLACEHOLDER) / PLACEHOLDER_STEP;
}

/** Replaces each large number in a valid JSON text. Digits inside a string are left alone. */
function replaceLargeNumbers(json: string, replace: (digits: string) => string): string {
  const quoteOrNumber = /"|-?\d[\d.eE+-]*/g;
  const pieces: string[] = [];
  let copiedUpTo = 0;
  for (let match = quoteOrNumber.exec(json); match; match = quoteOrNumber.exec(json)) {
    const token = match[0];
    if (token === '"') {
      quoteOrNumber.lastIndex = endOfString(json, quoteOrNumber.lastIndex);
    } else if (isLargeFloat(Number(token))) {
      pieces.push(json.slice(copiedUpTo, match.index), replace(token));
      copiedUpTo = quoteOrNumber.lastIndex;
    }
  }
  return pieces.join('') + json.slice(copiedUpTo);
}

/** The offset just after a string's closing quote. A regular expression would overflow the stack on a long string. */
function endOfString(json: string, contentStart: number): number {
  let quoteOffset = json.indexOf('"', contentStart);
  while (isEscaped(json, quoteOffset)) quoteOffset = json.indexOf('"', quoteOffset + 1);
  return quoteOffset + 1;
}

/** A character is escaped if an odd number of backslashes comes before it. */
function isEscaped(json: string, offset: number): boolean {
  let backslashes = 0;
  while (json[offset - 1 - backslashes] === '\\') backslashes++;
  return backslashes % 2 === 1;
}
