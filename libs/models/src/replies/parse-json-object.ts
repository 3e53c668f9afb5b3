import { isObject } from '@wakeline/domain';

/** Parses a JSON object, such as a tool call's input. Returns `undefined` for invalid JSON, and for any other value. */
export function parseJsonObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
