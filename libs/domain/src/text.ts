import { LIMITS } from './limits.js';

/** An editor or a Windows shell may have saved a file as UTF-16. Its first two bytes tell. */
export function encodingOf([first, second]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' {
  return first === 0xff || second === 0 ? 'utf-16le' : first === 0xfe || first === 0 ? 'utf-16be' : 'utf-8';
}

export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

/** A file's text, or nothing if it is binary or in another encoding. */
export function textIn(bytes: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    return undefined;
  }
}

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
