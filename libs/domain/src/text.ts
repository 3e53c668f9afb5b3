import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-browser.js';
import { LIMITS } from './limits.js';

/** UTF-8, or the UTF-16 that a byte order mark declares, as Windows shells and editors save it. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** A decoder for the same encodings that refuses any other, for a file that begins with these bytes. */
export function decoderFor(beginning: Uint8Array): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(beginning) ?? 'utf-8', { fatal: true });
}

/** A file's text, or nothing if it is binary or in another encoding. */
export function textIn(bytes: Uint8Array): string | undefined {
  try {
    const text = decoderFor(bytes).decode(bytes);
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
