/** Models put words or a code fence around JSON, whatever they are told. */
export function jsonIn(reply: string, opening = '{['): unknown {
  try {
    return parseExactly(reply);
  } catch {
    const first = reply.search(new RegExp(`[${opening}]`));
    if (first < 0) throw new Error('it holds no JSON');
    return parseExactly(reply.slice(first, reply.lastIndexOf(reply[first] === '{' ? '}' : ']') + 1));
  }
}

/** A whole number that would lose digits, as many ids would, becomes text. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (!/\d{16}/.test(json)) return value;
  const exact = (token: string): string =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  return JSON.parse(json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\deE]+/g, exact));
}
