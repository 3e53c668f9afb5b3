import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import type { Entry } from '../entry.js';

const CIPHER = 'aes-256-gcm';
const [IV_BYTES, TAG_BYTES] = [12, 16];

/** Not the event's plain hash, which the next event has as its `prevhash`. */
function keyOf({ body }: Entry): Buffer {
  return Buffer.from(hkdfSync('sha256', body, '', 'wakeline snapshot', 32));
}

/** Text that only the holder of this event can read. Once the event is erased, any copy of it is noise. */
export function lock(text: string, by: Entry): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, keyOf(by), iv);
  return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

export function unlock(locked: string, by: Entry): string {
  const bytes = Buffer.from(locked, 'base64');
  const cipher = createDecipheriv(CIPHER, keyOf(by), bytes.subarray(0, IV_BYTES)).setAuthTag(
    bytes.subarray(-TAG_BYTES),
  );
  return Buffer.concat([cipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), cipher.final()]).toString();
}
