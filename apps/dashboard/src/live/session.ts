import { Client, latestPosition, rolesFor, subjectOf } from 'wakeline/browser';
import type { CallOptions, HistoryItem, Identity, WakelineError } from 'wakeline/browser';
import { Cell, useCell } from './cell.js';
import { route, useAt } from './route.js';

const TOKEN = 'wakeline.token';
const RECONNECT_MS = 1000;
/** A server that has frozen is noticed after three of these pauses. */
const KEEP_ALIVE_MS = 1500;

export type Session =
  | { state: 'connecting'; error?: string }
  | { state: 'signed-out'; error?: string | undefined }
  | { state: 'open'; identity: Identity; beganMs: number };

export interface Listener {
  event(item: HistoryItem, subject: { kind: string; id: string }): void;
  /** Events may have been missed, so what is shown must be read again, as of this position or later. */
  reset(position: number): void;
}

/** Pages ask for the past by its time. Events can share a time, so a moment that is a position is asked for as that. */
class PageClient extends Client {
  override query(kind: string, verb: string, input: object = {}, options?: CallOptions): Promise<unknown> {
    const { params, position } = route.value;
    const isShownMoment = position !== undefined && 'at' in input && input.at !== undefined && input.at === params.at;
    return super.query(kind, verb, isShownMoment ? { ...input, at: position } : input, options);
  }
}

export const session = new Cell<Session>({ state: 'connecting' });
export const online = new Cell(true);
export const client = new PageClient({
  url: new URL('.', location.href).href,
  token: () => sessionStorage.getItem(TOKEN) ?? undefined,
  retryMs: 2000,
  onRetry({ reason }) {
    if (reason === 'unreachable' || reason === 'log_away') void waitUntilOnline();
  },
});

const listeners = new Set<Listener>();
let following = new AbortController();
let position = 0;

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** The listener is reset at once, and then hears every later event. */
export function listen(listener: Listener): () => void {
  listeners.add(listener);
  listener.reset(position);
  return () => listeners.delete(listener);
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN) !== null;
}

export async function signIn(token: string): Promise<void> {
  sessionStorage.setItem(TOKEN, token);
  await connect();
}

export function signOut(error?: string): void {
  following.abort();
  session.set({ state: 'signed-out', error: hasToken() ? error : undefined });
  sessionStorage.removeItem(TOKEN);
}

/** Calls the function at each sign-out, so that the next person in this tab finds nothing of the last one's. */
export function onSignOut(forget: () => void): void {
  session.subscribe(() => {
    if (session.value.state === 'signed-out') forget();
  });
}

export async function connect(): Promise<void> {
  try {
    const identity = await client.identity();
    if (identity.role === 'agent') return signOut("That is an agent's token. The dashboard needs a viewer's at least.");
    // With the audit view away, the rest still works.
    const [first, last] = await Promise.allSettled([client.events({ limit: 1 }), latestPosition(client)]);
    const began = first.status === 'fulfilled' ? first.value.items[0]?.event.time : undefined;
    void follow(last.status === 'fulfilled' ? last.value : undefined);
    session.set({ state: 'open', identity, beganMs: began ? Date.parse(began) : Date.now() });
  } catch (error) {
    const { code, message } = error as WakelineError;
    if (code === 'unauthenticated' || code === 'forbidden') return signOut(message);
    if (session.value.state !== 'open') session.set({ state: 'connecting', error: message });
    setTimeout(() => void connect(), RECONNECT_MS);
  }
}

/** The SDK resumes with no gap. It gives up only if the token has ended, or the log has been replaced. */
async function follow(after: number | undefined): Promise<void> {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  position = after ?? 0;
  for (const listener of listeners) listener.reset(position);
  try {
    for await (const item of client.follow({ after }, { signal, keepAliveMs: KEEP_ALIVE_MS })) {
      position = item.position;
      const subject = subjectOf(item.event);
      for (const listener of listeners) listener.event(item, subject);
    }
  } catch {
    await sleep(RECONNECT_MS);
    if (!signal.aborted) await connect();
  }
}

async function waitUntilOnline(): Promise<void> {
  if (!online.value) return;
  online.set(false);
  await client.identity({ retryMs: Infinity }).catch(() => undefined);
  online.set(true);
}

// A browser allows six connections to a host over all its tabs, so one that is hidden lets go of its stream.
document.addEventListener('visibilitychange', () => {
  if (session.value.state !== 'open') return;
  if (document.hidden) following.abort();
  else void connect();
});

/** A command or a query, by a name such as `run.cancel`. */
export type Need = `${string}.${string}`;

/** Whether the catalogue lets the caller's role give this command or ask this query. */
export function useHas(need: Need): boolean {
  const now = useCell(session);
  return now.state === 'open' && rolesFor(need).includes(now.identity.role);
}

/** Whether the caller may give this command now. Nobody may while the page shows the past. */
export function useMay(need: Need): boolean {
  const has = useHas(need);
  const at = useAt();
  return has && !at;
}

/** The name that the caller's events and entities carry. */
export function useCallerName(): string {
  const now = useCell(session);
  return now.state === 'open' ? now.identity.name : '';
}
