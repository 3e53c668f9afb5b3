import type { Link } from '@wakeline/log';
import type { Projection, Writer } from '@wakeline/projection';

interface Tally {
  seen: { position: number; id: string };
}

let projectionCount = 0;

/**
 * A projection for tests of the runner. Its table has one row for each event and no key, so an event that is applied
 * twice shows as two rows. `also` runs after each batch is inserted.
 */
export function tally(also?: (tables: Writer<Tally>, links: readonly Link[]) => Promise<void>): Projection<Tally> {
  return {
    name: `tally${++projectionCount}`,
    version: '1',
    tables: ['create table seen (position bigint, id text)'],
    indexes: ['create index on seen (position)'],
    begin: (tables) => ({
      async apply(links) {
        await tables.insert(
          'seen',
          links.map(({ head, id }) => ({ position: head.position, id })),
        );
        await also?.(tables, links);
      },
    }),
  };
}

/** The numbers from 1 to `last`. */
export const upTo = (last: number): number[] => Array.from({ length: last }, (_, index) => index + 1);
