import { Client, latestPosition, rolesFor, subjectOf } from 'wakeline/browser';
import type { CallOptions, HistoryItem, Identity, WakelineError } from 'wakeline/browser';
import { requireLogInNextTime, returnFromIssuer } from '../sign-in/code-flow.js';
import { currentToken, discardTokens, hasToken, storeToken } from '../sign-in/credentials.js';
import { Cell, useCell } from './cell.js';
import { route, useAt } from './route.js';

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
  token: currentToken,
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

/** Begins the session when the page loads, which may be on its way back from an issuer. */
export async function start(): Promise<void> {
  try {
    await returnFromIssuer();
  } catch (error) {
    // A stray link with a code in it must not sign anyone out.
    if (!hasToken()) return showSignIn((error as Error).message);
  }
  await connect();
}

export async function signIn(token: string): Promise<void> {
  storeToken(token);
  await connect();
}

export function showSignIn(error: string | undefined): void {
  session.set({ state: 'signed-out', error });
}

export function signOut(): void {
  requireLogInNextTime();
  endSession(undefined);
}

function endSession(error: string | undefined): void {
  following.abort();
  showSignIn(hasToken() ? error : undefined);
  discardTokens();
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
    if (identity.role === 'agent')
      return endSession("That is an agent's token. The dashboard needs a viewer's at least.");
    // With the audit view away, the rest still works.
    const [first, last] = await Promise.allSettled([client.events({ limit: 1 }), latestPosition(client)]);
    const began = first.status === 'fulfilled' ? first.value.items[0]?.event.time : undefined;
    void follow(last.status === 'fulfilled' ? last.value : undefined);
    session.set({ state: 'open', identity, beganMs: began ? Date.parse(began) : Date.now() });
  } catch (error) {
    const { code, reason, message } = error as WakelineError;
    // Someone who has no role may want to try another account.
    if (code === 'forbidden') requireLogInNextTime();
    // Behind a proxy, other callers can use up the address's limit. That refusal also means that there is no valid token.
    const needsSignIn = code === 'unauthenticated' || code === 'forbidden' || reason === 'address_limit';
    if (needsSignIn) return endSession(message);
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
