/** Reads what was typed into a field for JSON. An error names the field. */
export function parseJson(what: string, text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  try {
    return parse(text);
  } catch (cause) {
    throw new Error(`${what} must be JSON: ${(cause as Error).message}`, { cause });
  }
}
