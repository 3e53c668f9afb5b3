import { messageOf } from '@wakeline/domain';
import { entityOf, parseEntry, type Entry, type Log } from '@wakeline/log';
import type { Committed } from './committer.js';
import { sqlStateOf } from './database.js';
import type { Store } from './store.js';

/** Postgres's classes for a value that it refuses, a constraint that is broken, and a limit of its own. */
const REFUSED_DATA = /^(21|22|23|54)/;

/** Whether an error comes from the events that were being applied, and not from an outage, so that a retry would fail too. */
export function isCausedByEvents(error: unknown): boolean {
  const isOurBug = ['RangeError', 'TypeError', 'SyntaxError'].includes((error as Error).name);
  return isOurBug || REFUSED_DATA.test(sqlStateOf(error));
}

/** Applies the entries between two positions as far as they can be applied, and stalls at the one that fails. */
export async function commitUpToFailure<Tables>(
  store: Store<Tables>,
  log: Log,
  after: number,
  through: number,
): Promise<Committed> {
  const total: Committed = { position: after, stall: undefined, quarantined: [], traced: [] };

  async function commitInHalves(entries: Entry[]): Promise<void> {
    const [first] = entries;
    if (!first || total.stall) return;
    try {
      const { position, stall, quarantined } = await store.commit(total.position, entries);
      total.position = position;
      total.stall = stall;
      total.quarantined.push(...quarantined);
    } catch (error) {
      if (!isCausedByEvents(error)) throw error;
      if (entries.length === 1) {
        total.stall = describeFailure(first, error);
        return;
      }
      const middle = Math.floor(entries.length / 2);
      await commitInHalves(entries.slice(0, middle));
      await commitInHalves(entries.slice(middle));
    }
  }

  for await (const entries of log.readRange(after, through)) {
    await commitInHalves(entries);
    if (total.stall) break;
  }
  return total;
}

function describeFailure(entry: Entry, error: unknown): string {
  const { kind, id } = entityOf(entry.subject) ?? {};
  const type = parseEntry(entry)?.event.type;
  return `it fails on the event at position ${entry.position}, a ${type} of the ${kind} ${id}: ${messageOf(error)}`;
}
