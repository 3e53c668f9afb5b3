import { LIMITS } from './limits.js';

/** A part of a text that does not end in the middle of a surrogate pair. */
export function cutText(text: string, from: number, mostChars: number): string {
  const splitsPair = (text.codePointAt(from + mostChars - 1) ?? 0) > 0xffff;
  return text.slice(from, from + mostChars - (splitsPair ? 1 : 0));
}

export function shorten(text: string, most: number = LIMITS.textChars): string {
  return text.length > most ? `${cutText(text, 0, most - 1)}…` : text;
}

/** A name that a model or a provider has chosen, as an event can hold it. */
export function asName(text: string): string {
  return shorten(text, LIMITS.nameChars).trim() || 'unnamed';
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}
