import { hash } from 'node:crypto';
import { canonicalJson } from '@wakeline/domain';
import type { StoredEvent } from '../history.js';
import { nameOf, type ReportViolation } from './stored-events.js';

type Command = [verb: string, input: object];

/**
 * Checks that a board has one bundler at a time, and that each bundler's write had the current lease.
 *
 * A bundler's event does not name its lease. But the event has the hash of its command, and the command did name the
 * lease. So the check rebuilds the command from the event, adds the lease of that time, and compares the hashes.
 */
export function checkBundlerLeases(events: readonly StoredEvent[], report: ReportViolation): void {
  const landedCommitsByItem = new Map<unknown, unknown>();
  let lease: string | undefined;

  for (const stored of events) {
    const { position, event } = stored;
    const name = nameOf(stored);

    const commands = possibleCommandsOf(stored, landedCommitsByItem);
    if (commands) {
      const hasCurrentLease = commands.some((command) => lease && hashOf(command, lease) === event.commandhash);
      if (!hasCurrentLease) report('stale lease', `${name}, at ${position}, lacks the lease of its time`);
    }

    if (name === 'claimed' && lease) report('two holders', `the lease at ${position} was granted over another`);
    if (name === 'claimed') lease = event.id;
    if (name === 'resigned') lease = undefined;
    if (name === 'landed') landedCommitsByItem.set(event.data.item, event.data.commit);
  }

  if (lease) report('stuck lease', 'it is still held');
}

function hashOf([verb, input]: Command, lease: string): string {
  return hash('sha256', canonicalJson([verb, { ...input, lease }]));
}

/** The commands that can have caused an event, without their lease. Returns undefined if the event needs no lease. */
function possibleCommandsOf(stored: StoredEvent, landedCommitsByItem: Map<unknown, unknown>): Command[] | undefined {
  const name = nameOf(stored);
  const { data } = stored.event;
  switch (name) {
    case 'bundled': {
      const { bundle: _, items: ids, ...otherFields } = data;
      const items = (ids as string[]).map((item) => ({ item, commit: landedCommitsByItem.get(item) }));
      return [['bundle', { ...otherFields, items }]];
    }
    case 'merged':
      // The event always has a commit. If the command gave none, the commit is the bundle's head.
      return [
        ['close', { ...data, outcome: name }],
        ['close', { bundle: data.bundle, outcome: name }],
      ];
    case 'split':
    case 'rejected':
    case 'dissolved':
      return [['close', { ...data, outcome: name }]];
    case 'revised':
      return [['revise', data]];
    case 'tidied':
      return [['tidy', data]];
    case 'raised':
    case 'flagged':
      return [['raise', data]];
    case 'returned':
      return data.trigger === 'report' ? undefined : [['recall', data]];
    case 'resigned':
      return data.trigger === 'report' ? [['resign', {}]] : undefined;
    default:
      return undefined;
  }
}
