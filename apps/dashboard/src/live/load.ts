import { useEffect, useState } from 'react';
import { WakelineError } from 'wakeline/browser';
import { Cell } from './cell.js';
import { useAt } from './route.js';
import { listen, sleep } from './session.js';

const BETWEEN_MS = 200;
const RETRY_MS = 2000;
const ERASURE = /\.(deleted|forgotten|erased)\.v\d+$/;

export interface Fresh {
  minPosition?: number | undefined;
}

export interface Loaded<T> {
  data?: T | undefined;
  error?: Error | undefined;
}

export interface Watch {
  /** The events that make it load again. `*` is all of them. */
  kind?: string;
  id?: string | undefined;
  /** Of those events, only the types that match this. */
  only?: RegExp;
  /** Only for what is not in the log, such as an agent's health. */
  everyMs?: number;
}

const changes = new Cell(0);

/** How many parts of the page still show another moment than the one that is chosen. */
export const behind = new Cell(0);

export function useBehind({ data, at }: { data?: unknown; at?: string | undefined }): void {
  const isBehind = at !== useAt() && data !== undefined;
  useEffect(() => {
    if (!isBehind) return undefined;
    behind.set(behind.value + 1);
    return () => behind.set(behind.value - 1);
  }, [isBehind]);
}

/** Has every part of the page read again, as it must after a command that the page gave. */
export function reloadAll(): void {
  changes.set(changes.value + 1);
}

function isTemporary(error: unknown): boolean {
  return error instanceof WakelineError && (error.transient || error.code === 'unavailable');
}

function isWatched({ kind, id, only }: Watch, subject: { kind: string; id: string }, type: string): boolean {
  const isOfKind = kind === undefined || kind === '*' || kind === subject.kind;
  const isOfEntity = id === undefined || id === subject.id;
  return isOfKind && isOfEntity && (only?.test(type) ?? true);
}

/** A view that has stalled never reaches the position, and what it has is better than nothing. */
export function freshly<T>(position: number, read: (fresh: Fresh) => Promise<T>): Promise<T> {
  return read({ minPosition: position || undefined }).catch((error: unknown) => {
    if (position > 0 && isTemporary(error)) return read({});
    throw error;
  });
}

/**
 * Reads something, and again whenever the log says that it may have changed: one read at a time, and at most five a second.
 * `read` must depend only on `watch`, `inputs` and the moment. While other inputs load, the same entity's last data stays.
 */
export function useLoad<T>(
  watch: Watch,
  inputs: unknown[],
  read: (fresh: Fresh, before: T | undefined) => Promise<T>,
): Loaded<T> {
  const { kind, id, everyMs } = watch;
  const at = useAt();
  const [loaded, setLoaded] = useState<Loaded<T> & Partial<Record<'id' | 'at', string | undefined>>>({});
  useBehind(loaded);

  useEffect(() => {
    let position = 0;
    let data: T | undefined;
    let needsRead = false;
    let isReading = false;
    let hasEnded = false;
    /** What was read before may have been erased, or be from a log that was replaced, so it must not be built on. */
    let mustStartOver = false;

    const readOnce = async (): Promise<void> => {
      if (mustStartOver) data = undefined;
      mustStartOver = false;
      needsRead = false;
      try {
        data = await freshly(position, (fresh) => read(fresh, data));
        if (!hasEnded) setLoaded({ id, at, data });
      } catch (error) {
        const willRetry = isTemporary(error);
        if (!hasEnded) setLoaded({ id, at, data: willRetry ? data : undefined, error: error as Error });
        if (!willRetry) return;
        needsRead = true;
        await sleep(RETRY_MS);
      }
    };
    const readUntilCurrent = async (): Promise<void> => {
      isReading = true;
      while (needsRead && !hasEnded) {
        await readOnce();
        await sleep(BETWEEN_MS);
      }
      isReading = false;
    };
    const load = (): void => {
      needsRead = true;
      if (!isReading) void readUntilCurrent();
    };

    const timer = everyMs && !at ? setInterval(() => document.hidden || load(), everyMs) : undefined;
    const ends = [
      changes.subscribe(load),
      listen({
        reset(reached) {
          position = reached;
          mustStartOver = true;
          load();
        },
        event(item, subject) {
          const isErasure = ERASURE.test(item.event.type);
          // Only an erasure changes the past, or a read that watches no kind.
          if ((at || !kind) && !isErasure) return;
          if (!isWatched(watch, subject, item.event.type)) return;
          position = item.position;
          mustStartOver ||= isErasure;
          load();
        },
      }),
    ];
    return () => {
      hasEnded = true;
      clearInterval(timer);
      for (const end of ends) end();
    };
  }, [kind, id, at, everyMs, JSON.stringify(inputs)]);

  return loaded.id === id ? loaded : {};
}

/** Only the list of agents can be asked for the past. For the others, each entity that has changed since is. */
export async function rewound<Item extends { id: string; updatedAt: string; createdAt?: string; startedAt?: string }>(
  items: Item[],
  at: string | undefined,
  get: (id: string, input: { at: string }) => Promise<Item>,
): Promise<Item[]> {
  if (!at) return items;
  const existing = items.filter(({ createdAt, startedAt }) => (createdAt ?? startedAt ?? '') <= at);
  const then = async (item: Item): Promise<Item[]> =>
    item.updatedAt < at ? [item] : get(item.id, { at }).then((found) => [found], unlessMissing);
  return (await Promise.all(existing.map(then))).flat();
}

export function unlessMissing(error: unknown): [] {
  if (error instanceof WakelineError && error.code === 'not_found') return [];
  throw error;
}
