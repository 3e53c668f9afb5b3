/** Parses the JSON that was typed into a form field. An error starts with `fieldName`, such as "The context". */
export function parseJsonField(
  fieldName: string,
  text: string,
  parse: (text: string) => unknown = JSON.parse,
): unknown {
  try {
    return parse(text);
  } catch (cause) {
    throw new Error(`${fieldName} must be JSON: ${(cause as Error).message}`, { cause });
  }
}

/** Like `parseJsonField`, but an empty field gives undefined. */
export function parseOptionalJsonField(fieldName: string, text: string): unknown {
  return text.trim() ? parseJsonField(fieldName, text) : undefined;
}
