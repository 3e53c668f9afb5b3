// The tab's session: signing in and out, finding out who the caller is, and starting the stream of live events.

import { latestPosition, type Identity, type WakelineError } from 'wakeline/browser';
import { finishIssuerSignIn, requireLogInNextTime } from '../sign-in/code-flow.js';
import { discardTokens, hasToken, storeToken } from '../sign-in/credentials.js';
import { Store, useStore } from '../state/store.js';
import { client } from './client.js';
import { followLog, stopFollowingLog } from './live-events.js';

const CONNECT_RETRY_MS = 1000;

export type DashboardSession =
  | { state: 'connecting'; error?: string }
  | { state: 'signed-out'; error?: string | undefined }
  | { state: 'open'; identity: Identity; firstEventMs: number };

export const sessionStore = new Store<DashboardSession>({ state: 'connecting' });

// A browser allows six connections to a host over all its tabs, so a hidden tab closes its stream.
document.addEventListener('visibilitychange', () => {
  if (sessionStore.value.state !== 'open') return;
  if (document.hidden) stopFollowingLog();
  else void connect();
});

/** Starts the session when the page loads. An OIDC issuer may have just redirected the tab back here. */
export async function startSession(): Promise<void> {
  try {
    await finishIssuerSignIn();
  } catch (error) {
    // A link with an unexpected code in it must not sign out a person who has a token.
    if (!hasToken()) {
      showSignInPage((error as Error).message);
      return;
    }
  }
  await connect();
}

export async function signInWithToken(token: string): Promise<void> {
  storeToken(token);
  await connect();
}

export function signOut(): void {
  requireLogInNextTime();
  endSession(undefined);
}

export function showSignInPage(error: string | undefined): void {
  sessionStore.set({ state: 'signed-out', error });
}

/** Calls `clear` at each sign-out, so that the next person in this tab finds nothing of the previous person's. */
export function onSignOut(clear: () => void): void {
  sessionStore.subscribe(() => {
    if (sessionStore.value.state === 'signed-out') clear();
  });
}

/** The name that the caller's events and entities carry. */
export function useCallerName(): string {
  const session = useStore(sessionStore);
  return session.state === 'open' ? session.identity.name : '';
}

/** Opens the session, or shows the sign-in page. After any other failure it tries again, without limit. */
async function connect(): Promise<void> {
  try {
    const identity = await client.identity();
    if (identity.role === 'agent') endSession("That is an agent's token. The dashboard needs a viewer's at least.");
    else await openSession(identity);
  } catch (error) {
    handleConnectError(error as WakelineError);
  }
}

async function openSession(identity: Identity): Promise<void> {
  // Both queries need the audit view. If that view is unavailable, the rest of the dashboard still works.
  const [firstPage, endOfLog] = await Promise.allSettled([client.events({ limit: 1 }), latestPosition(client)]);
  const firstEventTime = firstPage.status === 'fulfilled' ? firstPage.value.items[0]?.event.time : undefined;
  const endPosition = endOfLog.status === 'fulfilled' ? endOfLog.value : undefined;

  void followLog(endPosition, connect);
  sessionStore.set({ state: 'open', identity, firstEventMs: firstEventTime ? Date.parse(firstEventTime) : Date.now() });
}

function handleConnectError({ code, reason, message }: WakelineError): void {
  // A person who has no role may want to try another account.
  if (code === 'forbidden') requireLogInNextTime();

  // `address_limit` refuses an address that has sent too many requests with no valid token, as other callers behind
  // the same proxy may have. It is given only to a request that has no valid token either.
  const needsSignIn = code === 'unauthenticated' || code === 'forbidden' || reason === 'address_limit';
  if (needsSignIn) {
    endSession(message);
    return;
  }

  if (sessionStore.value.state !== 'open') sessionStore.set({ state: 'connecting', error: message });
  setTimeout(() => void connect(), CONNECT_RETRY_MS);
}

function endSession(error: string | undefined): void {
  stopFollowingLog();
  // A visitor who has not given a token yet has done nothing wrong, and sees no error.
  showSignInPage(hasToken() ? error : undefined);
  discardTokens();
}
