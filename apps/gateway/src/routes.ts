import { fieldsOf, fromText, QUERIES, WakelineError, type QueryEntry } from '@wakeline/domain';

const BY_ROUTE = new Map(QUERIES.map((query) => [`${query.method ?? 'GET'} ${query.route}`, query]));

export interface RouteParams {
  plural: string;
  id?: string;
  part?: string;
}

export function queryAt({ plural, id, part }: RouteParams, method: string): QueryEntry | undefined {
  return BY_ROUTE.get(
    `${method} /v1/${plural}${id === undefined ? '' : '/{id}'}${part === undefined ? '' : `/${part}`}`,
  );
}

/** The query string and the path's id, as the JSON that a NATS caller would send. An empty value is no value. */
export function inputFrom(query: QueryEntry, search: Record<string, string | string[]>, id?: string): object {
  if (id !== undefined && 'id' in search) throw new WakelineError('validation', 'id is in the path, and only there');
  const fields = fieldsOf(query.input);
  const entries = Object.entries(search).flatMap(([name, given]) => {
    const field = fields.find((candidate) => candidate.name === name);
    const values = [given].flat().filter((value) => value !== '' || !field);
    if (values.length === 0) return [];
    // An offset's "+" that was typed as it is arrives as a space.
    if (field?.time) values[0] = values[0]?.replace(/(?<=T[\d:.]+) (?=\d\d:\d\d$)/, '+') ?? '';
    return [[name, values.length > 1 ? values : fromText(field, values[0] ?? '')] as const];
  });
  return { ...Object.fromEntries(entries), ...(id !== undefined && { id }) };
}
