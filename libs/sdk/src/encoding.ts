import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-browser.js';

/**
 * Decodes a user's file as UTF-8, or as UTF-16 if its byte order mark says so. Windows shells and editors often save
 * UTF-16. Bytes that are not valid become U+FFFD.
 */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/**
 * A decoder for a file that begins with these bytes. It takes the same encodings, but throws on bytes that are not
 * valid.
 */
export function decoderFor(firstBytes: Uint8Array): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(firstBytes) ?? 'utf-8', { fatal: true });
}

/**
 * Returns the text of a file that is in UTF-8, or in UTF-16 with a byte order mark. Returns undefined if the file is
 * binary or in another encoding.
 *
 * @example
 * const content = textIn(new Uint8Array(await file.arrayBuffer()));
 * if (content === undefined) alert(`${file.name} is not a text file`);
 */
export function textIn(bytes: Uint8Array): string | undefined {
  try {
    const text = decoderFor(bytes).decode(bytes);
    const isBinary = text.includes('\0');
    return isBinary ? undefined : text;
  } catch {
    return undefined;
  }
}
