import { agent, canonical, notFound, unless, type Kind } from '@wakeline/domain';
import { readAll, type Client } from '@wakeline/sdk';
import { createClient } from '../api/create-client.js';
import { printRecords, type Row } from '../api/tables.js';
import type { CommonFlags } from '../flags.js';
import { printJson, printNote } from '../output.js';

/** The id is a column of its own. The others change with the clock or with every event, and would bury the rest. */
const IGNORED_FIELDS = ['id', 'uptimeMs', 'updatedAt', 'revision'];

type PositionOrTime = number | string;

type FieldChange = {
  id: string;
  field: string;
  from: unknown;
  to: unknown;
};

/** `wakeline <kind> diff`: prints the fields that changed between two points, in one entity or in all of a kind. */
export async function printDiff(
  kind: Kind,
  id: string | undefined,
  flags: CommonFlags & { from: PositionOrTime; to?: PositionOrTime },
): Promise<void> {
  const client = createClient(flags);
  const [before, after] = await Promise.all([
    readEntitiesAt(client, kind, id, flags.from),
    readEntitiesAt(client, kind, id, flags.to),
  ]);
  if (id !== undefined && before.size + after.size === 0) throw notFound(kind.name, `${id} at either point`);

  const ids = [...new Set([...before.keys(), ...after.keys()])].sort();
  const changes = ids.flatMap((entityId) => changesOf(kind, entityId, before.get(entityId), after.get(entityId)));

  if (flags.json) printJson({ items: changes });
  else if (changes.length > 0) printRecords(['id', 'field', 'from', 'to'], changes);
  else printNote('no difference');
}

/** Returns the entities that existed at a point, by id. With no point, it reads the present. */
async function readEntitiesAt(
  client: Client,
  kind: Kind,
  id: string | undefined,
  at: PositionOrTime | undefined,
): Promise<Map<string, Row>> {
  let entities: Row[];
  if (id === undefined) {
    const filter = kind === agent ? { at, includeRetired: true } : { at };
    const page = await readAll<Row>(client, kind.name, 'list', filter);
    entities = page.items;
  } else {
    const entity = await client.query(kind.name, 'get', { id, at }).catch(unless('not_found'));
    entities = entity === undefined ? [] : [entity as Row];
  }
  return new Map(entities.map((entity) => [String(entity.id), entity]));
}

/** If the entity exists at only one of the points, only the fields that its kind shows in lists are compared. */
function changesOf(kind: Kind, id: string, before: Row | undefined, after: Row | undefined): FieldChange[] {
  const existsAtBoth = before !== undefined && after !== undefined;
  const fields = existsAtBoth ? Object.keys({ ...before, ...after }) : kind.columns;
  const changes = fields
    .filter((field) => !IGNORED_FIELDS.includes(field))
    .map((field) => ({ id, field, from: before?.[field] ?? null, to: after?.[field] ?? null }))
    .filter(({ from, to }) => canonical(from) !== canonical(to));

  if (existsAtBoth) return changes;
  return [{ id, field: 'exists', from: Boolean(before), to: Boolean(after) }, ...changes];
}
