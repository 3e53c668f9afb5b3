// Rules that the bundler applies before it sends a command, and that the board's decisions then apply again.
import type { BoardSettings } from './events.js';
import type { Bundle } from './state.js';

const MAX_STUCK_AFTER_MS = 5 * 60_000;

/** Whether a bundle may be merged, on a board that uses plain git. A forge has its own reviews. */
export function isApproved(
  settings: Pick<BoardSettings, 'approval'>,
  bundle: Pick<Bundle, 'approved' | 'head'>,
): boolean {
  return settings.approval === 'automatic' || bundle.approved === bundle.head;
}

/** How long a failed agent has to come back to its item, before the bundler gives the item to other agents. */
export function stuckAfterMs({ abandonAfterMs }: Pick<BoardSettings, 'abandonAfterMs'>): number {
  return Math.min(MAX_STUCK_AFTER_MS, abandonAfterMs / 10);
}
