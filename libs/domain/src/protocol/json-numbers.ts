/** An integer with fewer digits always fits a float exactly. */
const SIXTEEN_DIGITS = /\d{16}/;

/** Like `JSON.parse`, but an integer that would lose digits as a float, as many ids would, becomes a string. */
export function parseWithUnsafeIntegersAsText(json: string): unknown {
  // This throws for invalid JSON, which `quoteNumbers` must never be given.
  const value: unknown = JSON.parse(json);
  if (!SIXTEEN_DIGITS.test(json)) return value;
  return JSON.parse(quoteNumbers(json, isUnsafeInteger));
}

function isUnsafeInteger(number: string): boolean {
  return /^-?\d+$/.test(number) && !Number.isSafeInteger(Number(number));
}

/** A pattern that matched a whole string would overflow the stack on a string with millions of escapes. */
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|[-\d][-+.\deE]*/g;

/** Puts quotes around the chosen numbers in a valid JSON text. Digits inside a string are left alone. */
export function quoteNumbers(json: string, shouldQuote: (number: string) => boolean): string {
  let isInString = false;
  return json.replace(ESCAPE_QUOTE_OR_NUMBER, (token) => {
    if (token === '"') {
      isInString = !isInString;
      return token;
    }
    return !isInString && shouldQuote(token) ? `"${token}"` : token;
  });
}
