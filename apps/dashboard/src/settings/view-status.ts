// Reads and judges the status of the views, the read models in Postgres that are built from the event log.

import { VIEWS, type ViewStatus, type WakelineError } from 'wakeline/browser';
import { client } from '../api/client.js';
import { formatNumber } from '../ui/format.js';

/** Under load a view is always some events behind, so only a larger lag is a problem. */
const MAX_NORMAL_LAG = 10_000;

/** What is reported of a view whose service did not answer. */
const UNKNOWN_STATUS = {
  position: 0,
  lag: 0,
  unready: null,
  setAside: [],
  quarantined: [],
  quarantinedCount: 0,
  rebuild: null,
};

export function readViewStatuses(): Promise<ViewStatus[]> {
  return Promise.all(VIEWS.map(({ name }) => readViewStatus(name)));
}

async function readViewStatus(name: string): Promise<ViewStatus> {
  try {
    return await client.views.get(name);
  } catch (error) {
    const { reason, message } = error as WakelineError;
    // If the gateway can't be reached, nothing is known about any view.
    if (reason === 'unreachable') throw error;
    // A view whose service doesn't answer is as good as stalled.
    return { ...UNKNOWN_STATUS, name, stall: message };
  }
}

/** Whether the position and the lag are only the zeros of `UNKNOWN_STATUS`. */
export function isPositionUnknown({ stall, position, lag }: ViewStatus): boolean {
  return stall !== null && position === 0 && lag === 0;
}

/** The view's most serious problem, as a sentence, or undefined if the view is healthy. */
export function problemOfView({ stall, unready, setAside, quarantined, lag }: ViewStatus): string | undefined {
  // A view sets its tables aside when they have events that the log has lost.
  // That is no longer a problem once the log has been restored, which is what `beforeRestore` says.
  const loss = setAside.find(({ beforeRestore }) => !beforeRestore);
  if (loss) {
    return `The log has lost what it had read at positions ${loss.from} to ${loss.through}; run \`wakeline doctor\``;
  }

  const lagProblem = lag > MAX_NORMAL_LAG ? `It is ${formatNumber(lag)} events behind the log` : undefined;
  // `stall`, `unready` and each entry of `quarantined` are the server's explanations, in words.
  return stall ?? unready ?? quarantined[0] ?? lagProblem;
}
