import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import { createParser } from 'eventsource-parser';

const RECONNECT_DELAY_MS = 200;

/**
 * Reads a stream of server-sent events as a browser does: after any break, it reconnects with `Last-Event-ID`. It ends
 * when the signal is aborted, and throws if the server refuses the request.
 */
export async function readServerSentEvents<T>(
  url: string,
  token: string,
  signal: AbortSignal,
  onItem: (item: T) => void,
): Promise<void> {
  const headers: Record<string, string> = { accept: 'text/event-stream', authorization: `Bearer ${token}` };

  while (!signal.aborted) {
    const response = await fetch(url, { headers, signal }).catch(() => undefined);
    if (response && isRefusal(response.status)) {
      throw new WakelineError(response.status === 404 ? 'not_found' : 'conflict', await response.text());
    }

    const parser = createParser({
      onEvent({ id, data }) {
        if (id === undefined) return;
        headers['last-event-id'] = id;
        onItem(JSON.parse(data) as T);
      },
    });
    const text = response?.body?.pipeThrough(new TextDecoderStream());
    const toParser = new WritableStream<string>({ write: (chunk) => parser.feed(chunk) });
    // Faults break connections, so an error here only leads to the next connection.
    await text?.pipeTo(toParser).catch(() => undefined);
    await sleep(RECONNECT_DELAY_MS);
  }
}

function isRefusal(status: number): boolean {
  return status >= 400 && status < 500 && status !== 429;
}
