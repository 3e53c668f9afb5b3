import { Client, type CallOptions } from 'wakeline/browser';
import { routeStore } from '../routing/route.js';
import { currentToken } from '../sign-in/credentials.js';
import { Store } from '../state/store.js';

/** How long the SDK keeps retrying one request. */
const RETRY_TIMEOUT_MS = 2000;

/**
 * Pages query the past by passing the shown time as `at`. Several events can share a time, so if the address gives
 * the moment as a position in the log, this client sends that position in place of the time.
 */
class DashboardClient extends Client {
  override query(kind: string, verb: string, input: object = {}, options?: CallOptions): Promise<unknown> {
    const { params, position } = routeStore.value;
    const isForShownTime = 'at' in input && input.at !== undefined && input.at === params.at;
    const exactInput = position !== undefined && isForShownTime ? { ...input, at: position } : input;
    return super.query(kind, verb, exactInput, options);
  }
}

/** False while the gateway can't be reached, or can't reach the log. */
export const onlineStore = new Store(true);

/**
 * The one SDK client of the dashboard. It calls the gateway that served the page, with the signed-in person's token.
 */
export const client = new DashboardClient({
  url: new URL('.', location.href).href,
  token: currentToken,
  retryMs: RETRY_TIMEOUT_MS,
  onRetry({ reason }) {
    // `log_away` means that Wakeline answers, but that its event log is not available.
    if (reason === 'unreachable' || reason === 'log_away') void markOfflineUntilReachable();
  },
});

async function markOfflineUntilReachable(): Promise<void> {
  if (!onlineStore.value) return;

  onlineStore.set(false);
  // Even a refusal shows that the gateway answers again.
  await client.identity({ retryMs: Infinity }).catch(() => undefined);
  onlineStore.set(true);
}
