import { Client, holdersOf, latestPosition, rolesFor, subjectOf } from 'wakeline/browser';
import type { CallOptions, HistoryItem, Identity, Role, WakelineError } from 'wakeline/browser';
import { Cell, useCell } from './cell.js';
import { route, useAt } from './route.js';

const TOKEN = 'wakeline.token';
const AGAIN_MS = 1000;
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
  onRetry: ({ reason }) => void ((reason === 'unreachable' || reason === 'log_away') && awaitReturn()),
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
    setTimeout(() => void connect(), AGAIN_MS);
  }
}

/** The SDK resumes with no gap. It gives up only if the token has ended, or the log is another. */
async function follow(after: number | undefined): Promise<void> {
  following.abort();
  const { signal } = (following = new AbortController());
  position = after ?? 0;
  for (const listener of listeners) listener.reset(position);
  try {
    for await (const item of client.follow({ after }, { signal, keepAliveMs: KEEP_ALIVE_MS })) {
      ({ position } = item);
      const subject = subjectOf(item.event);
      for (const listener of listeners) listener.event(item, subject);
    }
  } catch {
    await sleep(AGAIN_MS);
    if (!signal.aborted) await connect();
  }
}

async function awaitReturn(): Promise<void> {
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
export type Need = `${string}.${string}` | Role;

/** Whether the catalogue lets the caller's role give this command or ask this query. */
export function useHas(need: Need): boolean {
  const now = useCell(session);
  if (now.state !== 'open') return false;
  const roles = need.includes('.') ? rolesFor(need) : holdersOf(need as Role);
  return roles.includes(now.identity.role);
}

/** The same for a command, which nobody may give in the past. */
export function useMay(need: Need = 'operator'): boolean {
  const [has, at] = [useHas(need), useAt()];
  return has && !at;
}
