// Passes a provider's reply on to the client as its bytes arrive, and reads the reply on the way.
import type { ServerResponse } from 'node:http';
import { isObject } from '@wakeline/domain';
import { createParser } from 'eventsource-parser';
import { objectsIn, type JsonObject, type MeteredApi } from '../apis/api.js';
import type { ReplyDigest } from './reply-digest.js';

/** @limit money A reply that is not a stream, or one event of a stream. A larger one is cut off. */
const MAX_PARSED_BYTES = 128 * 1024 * 1024;

/** @limit money The milliseconds for which a client may read nothing of its reply. It is then cut off. */
const MAX_STALL_MS = 300_000;

interface Relay {
  api: MeteredApi;
  chunks: AsyncIterable<Buffer>;
  response: ServerResponse;
  digest: ReplyDigest;
}

/** Relays server-sent events. `hidesUsage` is set if only the proxy has asked for the stream's usage. */
export async function relayEventStream({ api, chunks, response, digest }: Relay, hidesUsage: boolean): Promise<void> {
  const hideUsageIn = hidesUsage ? api.streamUsage?.hideIn : undefined;
  const decoder = new TextDecoder();
  let rewritten = '';
  let unparsedBytes = 0;

  const parser = createParser({
    onComment(comment) {
      if (hideUsageIn) rewritten += `: ${comment}\n\n`;
    },
    onEvent({ event: name, data }) {
      unparsedBytes = 0;
      const [event] = parseObjects(data);
      if (event) api.readReply(event, digest);
      if (!hideUsageIn) return;
      const shown = event && 'usage' in event ? JSON.stringify(hideUsageIn(event)) : data;
      if (shown !== undefined) rewritten += formatEvent(name, shown);
    },
  });

  for await (const chunk of chunks) {
    unparsedBytes += chunk.length;
    throwIfTooLarge(unparsedBytes);
    rewritten = '';
    parser.feed(decoder.decode(chunk, { stream: true }));
    await write(response, hideUsageIn ? rewritten : chunk);
  }

  // A server may leave out the blank line after its last event.
  rewritten = '';
  parser.feed('\n\n');
  await write(response, rewritten);
}

/** Relays a reply that is one JSON value. For Gemini's other kind of stream, that value is a list of events. */
export async function relayJson({ api, chunks, response, digest }: Relay): Promise<void> {
  const kept: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    throwIfTooLarge(bytes);
    kept.push(chunk);
    await write(response, chunk);
  }

  for (const data of parseObjects(Buffer.concat(kept).toString())) api.readReply(data, digest);
  digest.isUsageFinal = true;
}

/** Any text that is not JSON, such as `[DONE]`, tells the proxy nothing. */
function parseObjects(text: string): JsonObject[] {
  try {
    return objectsIn(JSON.parse(text)).filter(isObject);
  } catch {
    return [];
  }
}

function formatEvent(name: string | undefined, data: string): string {
  return `${name ? `event: ${name}\n` : ''}data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
}

function throwIfTooLarge(bytes: number): void {
  if (bytes > MAX_PARSED_BYTES) throw new Error(`it sent more than ${MAX_PARSED_BYTES / 2 ** 20} MiB in one piece`);
}

/** Waits while the client is behind, so that a slow client holds up the provider, and fills no memory here. */
function write(response: ServerResponse, data: Buffer | string): Promise<void> | undefined {
  if (data.length === 0 || response.destroyed || response.write(data)) return undefined;
  return new Promise((resolve) => {
    const stallTimer = setTimeout(() => response.destroy(), MAX_STALL_MS);
    const goOn = (): void => {
      clearTimeout(stallTimer);
      response.off('drain', goOn).off('close', goOn);
      resolve();
    };
    response.on('drain', goOn).on('close', goOn);
  });
}
