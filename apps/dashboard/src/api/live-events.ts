// The tab's one stream of new events from the log. Everything that updates live subscribes to it here.

import { subjectOf, type HistoryItem } from 'wakeline/browser';
import { client } from './client.js';
import { sleep } from './sleep.js';

const RECONNECT_DELAY_MS = 1000;
/** The gateway sends a sign of life this often. The SDK notices a frozen gateway after three of these intervals. */
const KEEP_ALIVE_MS = 1500;

/** Names one entity. */
export interface EntityRef {
  kind: string;
  id: string;
}

export interface LogListener {
  onEvent(item: HistoryItem, entity: EntityRef): void;
  /** Events may have been missed, so the listener must read its data again, as of this position or later. */
  onReset(position: number): void;
}

const listeners = new Set<LogListener>();
let streamController = new AbortController();
let lastPosition = 0;

/** Resets the listener at once, and then gives it every later event. Returns a function that unsubscribes. */
export function subscribeToLog(listener: LogListener): () => void {
  listeners.add(listener);
  listener.onReset(lastPosition);
  return () => listeners.delete(listener);
}

/**
 * Replaces the stream with one that starts after this position. The SDK resumes a broken stream with no gap.
 * It gives up only if the token is no longer valid or the log has been replaced, and then `reconnect` is called.
 */
export async function followLog(after: number | undefined, reconnect: () => Promise<void>): Promise<void> {
  stopFollowingLog();
  streamController = new AbortController();
  const { signal } = streamController;

  lastPosition = after ?? 0;
  for (const listener of listeners) listener.onReset(lastPosition);

  try {
    for await (const item of client.follow({ after }, { signal, keepAliveMs: KEEP_ALIVE_MS })) {
      lastPosition = item.position;
      const entity = subjectOf(item.event);
      for (const listener of listeners) listener.onEvent(item, entity);
    }
  } catch {
    await sleep(RECONNECT_DELAY_MS);
    if (!signal.aborted) await reconnect();
  }
}

export function stopFollowingLog(): void {
  streamController.abort();
}
