import { setTimeout as sleep } from 'node:timers/promises';
import { WakelineError } from '@wakeline/domain';
import { createParser } from 'eventsource-parser';

const RECONNECT_MS = 200;

/** Reads server-sent events as a browser does: it comes back with `Last-Event-ID`, until it is refused. */
export async function readEvents<T>(
  url: string,
  token: string,
  signal: AbortSignal,
  take: (item: T) => void,
): Promise<void> {
  const headers: Record<string, string> = { accept: 'text/event-stream', authorization: `Bearer ${token}` };
  for (; !signal.aborted; await sleep(RECONNECT_MS)) {
    const response = await fetch(url, { headers, signal }).catch(() => undefined);
    if (response && response.status >= 400 && response.status < 500 && response.status !== 429)
      throw new WakelineError(response.status === 404 ? 'not_found' : 'conflict', await response.text());
    const parser = createParser({
      onEvent({ id, data }) {
        if (id === undefined) return;
        headers['last-event-id'] = id;
        take(JSON.parse(data) as T);
      },
    });
    const parse = new WritableStream<string>({ write: (text) => parser.feed(text) });
    await response?.body
      ?.pipeThrough(new TextDecoderStream())
      .pipeTo(parse)
      .catch(() => undefined);
  }
}
