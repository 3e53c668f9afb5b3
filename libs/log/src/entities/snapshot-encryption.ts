import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Entry } from '../entry.js';

const CIPHER = 'aes-256-gcm';
const KEY_BYTES = 32;
const IV_BYTES = 12;
const TAG_BYTES = 16;

type KeyEntry = Pick<Entry, 'body'>;

/**
 * Encrypts a snapshot with a key that is derived from one entry of the log, and returns it as base64.
 * Erasing that entry destroys the key, so no copy of the snapshot that is left on a disk can be read afterwards.
 */
export function encryptSnapshot(text: string, keyEntry: KeyEntry): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, keyOf(keyEntry), iv);
  return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Reverses `encryptSnapshot`. It throws if the snapshot is damaged, or was encrypted with another entry. */
export function decryptSnapshot(encrypted: string, keyEntry: KeyEntry): string {
  const bytes = Buffer.from(encrypted, 'base64');
  const iv = bytes.subarray(0, IV_BYTES);
  const ciphertext = bytes.subarray(IV_BYTES, -TAG_BYTES);
  const tag = bytes.subarray(-TAG_BYTES);

  const decipher = createDecipheriv(CIPHER, keyOf(keyEntry), iv).setAuthTag(tag);
  return Buffer.concat([decipher.update(ciphertext), decipher.final()]).toString();
}

/** The key can't be the event's plain hash, because the next event stores that hash as its `prevhash`. */
function keyOf({ body }: KeyEntry): Buffer {
  return Buffer.from(hkdfSync('sha256', body, '', 'wakeline snapshot', KEY_BYTES));
}
