import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-browser.js';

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
