import { isTemporary } from './errors.js';

/** Spread into a query's input, this makes the view wait until it has applied the log up to a position. */
export interface Freshness {
  minPosition?: number | undefined;
}

/**
 * Reads data that includes the event at this position of the log. Position 0 means that any data will do.
 * A view that has stalled never reaches the position. Its older data is better than none, so that is read instead.
 */
export function readFresh<T>(position: number, read: (freshness: Freshness) => Promise<T>): Promise<T> {
  return read({ minPosition: position || undefined }).catch((error: unknown) => {
    if (position > 0 && isTemporary(error)) return read({});
    throw error;
  });
}
