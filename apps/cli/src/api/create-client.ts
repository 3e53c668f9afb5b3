import { isError } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import type { CommonFlags } from '../flags.js';
import { printNote } from '../output.js';

/** Retries that are closer together than this belong to one outage. */
const OUTAGE_GAP_MS = 30_000;

/** Creates the API client for a command. Except with `--json`, the client tells the user when it has to retry. */
export function createClient({ url, token, retryMs, json }: CommonFlags): Client {
  return new Client({ url, token, retryMs, onRetry: json ? undefined : createOutageReporter() });
}

/** Returns an `onRetry` handler that reports an outage once, when it begins, and not on each retry. */
export function createOutageReporter(print = printNote): (error: Error) => void {
  let lastRetryMs = -Infinity;
  return (error) => {
    // "Authorization Violation" is how NATS refuses credentials, so it shows that a server is running.
    const mayNotBeRunning = isError(error, 'unreachable') && !/Authorization Violation/.test(error.message);
    const hint = mayNotBeRunning ? '. Is Wakeline running, as by `wakeline dev`?' : '';
    const isNewOutage = performance.now() - lastRetryMs > OUTAGE_GAP_MS;
    if (isNewOutage) print(`${error.message}; trying again${hint}`);
    lastRetryMs = performance.now();
  };
}
