import { messageOf } from '@wakeline/domain';
import { entityOf, parseEntry, type Entry, type Log } from '@wakeline/log';
import { sqlStateOf } from '../../database/errors.js';
import type { CommitResult } from '../../schema/committer.js';
import type { ViewSchema } from '../../schema/view-schema.js';

/**
 * Postgres's error classes for a row written twice (21), a bad value (22), a broken constraint (23) and a limit (54).
 */
const REFUSED_DATA = /^(21|22|23|54)/;
/** The errors that a bug in a fold or a projection throws. */
const BUG_ERROR_NAMES = ['RangeError', 'TypeError', 'SyntaxError'];

/**
 * Finds the event that made a view's commit fail, by committing the entries between two positions in ever smaller
 * halves. All entries before that event are committed, and the result has a `stall` that names the event.
 */
export async function commitUpToFailure<Tables>(
  schema: ViewSchema<Tables>,
  log: Log,
  after: number,
  through: number,
): Promise<CommitResult> {
  const total: CommitResult = { position: after, stall: undefined, quarantineDetails: [], tracedEvents: [] };

  async function commitInHalves(entries: Entry[]): Promise<void> {
    const [first] = entries;
    if (!first || total.stall) return;
    try {
      const { position, stall, quarantineDetails } = await schema.commit(total.position, entries);
      total.position = position;
      total.stall = stall;
      total.quarantineDetails.push(...quarantineDetails);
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

/**
 * Whether an error comes from the events that were being applied, and not from an outage, so that a retry would fail
 * too.
 */
export function isCausedByEvents(error: unknown): boolean {
  return BUG_ERROR_NAMES.includes((error as Error).name) || REFUSED_DATA.test(sqlStateOf(error));
}

function describeFailure(entry: Entry, error: unknown): string {
  const { kind, id } = entityOf(entry.subject) ?? {};
  const type = parseEntry(entry)?.event.type;
  return `it fails on the event at position ${entry.position}, a ${type} of the ${kind} ${id}: ${messageOf(error)}`;
}
