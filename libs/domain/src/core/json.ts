// Small helpers for JSON values.

/** Whether a value is an object in JSON's sense: not null, and not a list. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether a value's lists and objects are nested more than `levels` deep. */
export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(child, levels - 1));
}

/** The size of a value as JSON in UTF-8. */
export function jsonBytes(value: unknown): number {
  const json = JSON.stringify(value);
  // `Buffer` is quicker, but a browser doesn't have it.
  return typeof Buffer === 'undefined' ? new TextEncoder().encode(json).length : Buffer.byteLength(json);
}

/** Writes JSON with sorted keys, so that equal values give the same text and can be compared or hashed. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, child: unknown) => (isObject(child) ? withSortedKeys(child) : child));
}

function withSortedKeys(object: Record<string, unknown>): Record<string, unknown> {
  const entries = Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries);
}
