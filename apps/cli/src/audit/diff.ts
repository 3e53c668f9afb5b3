import { agent, canonical, isError, notFound, type Kind } from '@wakeline/domain';
import { readAll } from '@wakeline/sdk';
import { connect } from '../api/connect.js';
import { printTable, rowOf, type Row } from '../api/tables.js';
import type { Shared } from '../flags.js';
import { note, printJson } from '../output.js';

/** These change with the clock or with every event, and would bury the rest. */
const NOISE = ['id', 'uptimeMs', 'updatedAt', 'revision'];

interface Difference {
  id: string;
  field: string;
  from: unknown;
  to: unknown;
}

/** What changed between two points, in one entity or in all of a kind. */
export async function diff(
  kind: Kind,
  id: string | undefined,
  options: Shared & { from: number | string; to?: number | string },
): Promise<void> {
  const client = connect(options);
  const all = kind === agent ? { includeRetired: true } : {};
  async function read(at: number | string | undefined): Promise<Map<string, Row>> {
    const one = (): Promise<unknown[]> =>
      client
        .query(kind.name, 'get', { id, at })
        .then((row) => [row])
        .catch((error: Error) => (isError(error, 'not_found') ? [] : Promise.reject(error)));
    const rows = id === undefined ? (await readAll(client, kind.name, 'list', { at, ...all })).items : await one();
    return new Map((rows as Row[]).map((row) => [String(row.id), row]));
  }
  const [before, after] = await Promise.all([read(options.from), read(options.to)]);
  if (id !== undefined && before.size + after.size === 0) throw notFound(kind.name, `${id} at either point`);

  const items = [...new Set([...before.keys(), ...after.keys()])].sort().flatMap((id): Difference[] => {
    const [from, to] = [before.get(id), after.get(id)];
    const fields = from && to ? Object.keys({ ...from, ...to }) : kind.columns;
    const changed = fields
      .filter((field) => !NOISE.includes(field))
      .map((field) => ({ id, field, from: from?.[field] ?? null, to: to?.[field] ?? null }))
      .filter((change) => canonical(change.from) !== canonical(change.to));
    return from && to ? changed : [{ id, field: 'exists', from: Boolean(from), to: Boolean(to) }, ...changed];
  });
  if (options.json) return printJson({ items });
  const columns = ['id', 'field', 'from', 'to'];
  if (items.length > 0)
    printTable(
      columns,
      items.map((item) => rowOf(columns, { ...item })),
    );
  else note('no difference');
}
