// Small helpers for truncating and formatting text.
import { LIMITS } from './limits.js';

/** A code point above this one is written as a surrogate pair, which is two UTF-16 units. */
const MAX_SINGLE_UNIT_CODE_POINT = 0xffff;

/** Returns up to `maxChars` of a text from `start`. The result never ends in the middle of a surrogate pair. */
export function cutText(text: string, start: number, maxChars: number): string {
  const end = start + maxChars;
  const wouldSplitPair = (text.codePointAt(end - 1) ?? 0) > MAX_SINGLE_UNIT_CODE_POINT;
  return text.slice(start, wouldSplitPair ? end - 1 : end);
}

/** Truncates a text that is longer than `maxChars`, and ends it with an ellipsis. */
export function shorten(text: string, maxChars: number = LIMITS.textChars): string {
  return text.length > maxChars ? `${cutText(text, 0, maxChars - 1)}…` : text;
}

/** Makes a name that a model or a provider has chosen fit the schema `Name`, so that an event can hold the name. */
export function asName(text: string): string {
  return shorten(text, LIMITS.nameChars).trim() || 'unnamed';
}

/** A count with its noun, such as "1 step" or "3 steps". */
export function counted(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}
