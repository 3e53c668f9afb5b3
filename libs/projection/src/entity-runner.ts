import { isDeleted, LIMITS, notFound, type Kind, type Page, type Watch } from '@wakeline/domain';
import { logSubject } from '@wakeline/log';
import type { Kysely } from 'kysely';
import type { HeadRow } from './chains.js';
import type { EntityTables } from './entity-projection.js';
import { Runner } from './runner.js';

const TRUST_MS = 10_000;

type Common = Kysely<EntityTables & { heads: HeadRow }>;

/** Runs the view of one kind, and reads what every such view has. */
export class EntityRunner<State, Tables extends EntityTables> extends Runner<Tables> {
  /** Where it had nothing to watch. While it stays there, a sweep needs no query. */
  private quiet: { position: number; untilMs: number } | undefined;

  constructor(
    private readonly kind: Kind<State>,
    ...rest: ConstructorParameters<typeof Runner<Tables>>
  ) {
    super(...rest);
  }

  /** One entity's folded state. It throws if there is none, or it is quarantined or deleted. */
  entity({ id, minPosition }: { id: string; minPosition?: number | undefined }): Promise<State> {
    const { kind } = this;
    return this.read(minPosition, async (db) => {
      const tables = db as unknown as Common;
      const sound = tables
        .selectFrom('heads')
        .select('subject')
        .where('subject', '=', logSubject(kind.name, id))
        .where('quarantine', 'is', null);
      const query = tables.selectFrom('entities').select('json').where('id', '=', id);
      const row = await query.where((where) => where.exists(sound)).executeTakeFirst();
      if (!row) await this.checkEntity(kind.name, id);
      const state = JSON.parse((row ?? (await query.executeTakeFirstOrThrow())).json) as State;
      if (isDeleted(kind, state)) throw notFound(kind.name, id);
      return state;
    });
  }

  /** For the sweeper: the entities that have a deadline that is due, or, if it asks, a lease, and how far the view has read. */
  watched({
    nowMs,
    after,
    leases,
  }: {
    nowMs: number;
    after: string;
    leases: boolean;
  }): Promise<Page<Watch & { id: string }> & { position: number }> {
    return this.read(undefined, async (db) => {
      const { position, quiet } = this;
      if (quiet?.position === position && performance.now() < quiet.untilMs) return { items: [], next: null, position };
      const entities = (db as unknown as Common).selectFrom('entities');
      const rows = await entities
        .select(['id', 'due_ms', 'lease'])
        .where((where) => where.or([where('due_ms', '<=', nowMs), ...(leases ? [where('lease', 'is not', null)] : [])]))
        .where('id', '>', after)
        .orderBy('id')
        .limit(LIMITS.pageItems)
        .execute();
      const anyDeadline = entities.select('id').where('due_ms', 'is not', null).limit(1);
      if (leases && rows.length === 0 && !after && !(await anyDeadline.executeTakeFirst()))
        this.quiet = { position, untilMs: performance.now() + TRUST_MS };
      return {
        items: rows.map(({ id, due_ms, lease }) => ({
          id,
          dueMs: due_ms,
          lease: JSON.parse(lease ?? 'null') as Watch['lease'],
        })),
        next: rows[LIMITS.pageItems - 1]?.id ?? null,
        position,
      };
    });
  }
}

/** Turns a row of a kind's view into what a list shows. */
export function summaryOf<State, Summary>(kind: {
  summarize(state: State, nowMs: number): Summary;
}): (row: { json: string }) => Summary {
  return ({ json }) => kind.summarize(JSON.parse(json) as State, Date.now());
}
