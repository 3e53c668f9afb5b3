/** A whole number that would lose digits, as many ids would, becomes text. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!/\d{16}/.test(json)) return value;
  const losesDigits = (number: string): boolean => /^-?\d+$/.test(number) && !Number.isSafeInteger(Number(number));
  return JSON.parse(quoteNumbers(json, losesDigits));
}

/** Turns the chosen numbers of valid JSON into strings. */
export function quoteNumbers(json: string, isChosen: (number: string) => boolean): string {
  // A pattern that matched a whole string would overflow the stack on one with millions of escapes.
  let isInString = false;
  return json.replace(/\\.|"|[-\d][-+.\deE]*/g, (token) => {
    if (token === '"') isInString = !isInString;
    else if (!isInString && isChosen(token)) return `"${token}"`;
    return token;
  });
}
