import { isError } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import type { Shared } from '../flags.js';
import { note } from '../output.js';

const QUIET_MS = 30_000;

/** Tells of an outage when it begins, and not on each attempt. */
export function outageNotice(tell = note): (error: Error) => void {
  let lastMs = -Infinity;
  return (error) => {
    const absent = isError(error, 'unreachable') && !/Authorization Violation/.test(error.message);
    const hint = absent ? '. Is Wakeline running, as by `wakeline dev`?' : '';
    if (performance.now() - lastMs > QUIET_MS) tell(`${error.message}; trying again${hint}`);
    lastMs = performance.now();
  };
}

export function connect({ url, token, retryMs, json }: Shared): Client {
  return new Client({ url, token, retryMs, onRetry: json ? undefined : outageNotice() });
}
