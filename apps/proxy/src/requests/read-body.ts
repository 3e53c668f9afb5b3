import type { IncomingMessage } from 'node:http';
import { isObject, measureJson, messageOf, WakelineError } from '@wakeline/domain';
import type { JsonObject } from '../apis/api.js';

/** @limit money The body of a request to the proxy. */
export const MAX_BODY_BYTES = 32 * 1024 * 1024;
/** @limit money How deep the lists and objects of that body nest. */
const MAX_NESTING = 128;
/** @limit money The items and fields of that body, at any depth. */
const MAX_JSON_VALUES = 1_000_000;

/** `onBytes` is told of each chunk before it is kept, and may throw. */
export async function readBody(request: IncomingMessage, onBytes: (count: number) => void): Promise<Buffer> {
  const tooLarge = (): WakelineError =>
    new WakelineError('too_large', `The body must be at most ${MAX_BODY_BYTES / 2 ** 20} MiB`);
  if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();

  const chunks: Buffer[] = [];
  let bytes = 0;
  // The request must outlive a refusal, or its client would see a broken connection and not the refusal.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw tooLarge();
    onBytes(chunk.length);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The body is measured first, so that a body which is past a limit is refused without being parsed. */
export function parseBody(bytes: Buffer): JsonObject {
  const { depth, values } = measureJson(bytes);
  if (depth > MAX_NESTING || values > MAX_JSON_VALUES) {
    const detail = `The body must be JSON of at most ${MAX_NESTING} levels and ${MAX_JSON_VALUES} values`;
    throw new WakelineError('too_large', detail);
  }

  let body: unknown;
  try {
    body = JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    throw new WakelineError('validation', `The body must be JSON, with no compression: ${messageOf(error)}`);
  }
  if (!isObject(body)) throw new WakelineError('validation', 'The body must be a JSON object');
  return body;
}
