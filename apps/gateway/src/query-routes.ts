import { inputFieldsOf, parseFieldText, QUERIES, WakelineError, type QueryEntry } from '@wakeline/domain';

const QUERY_BY_ROUTE = new Map(QUERIES.map((query) => [`${query.method ?? 'GET'} ${query.route}`, query]));
/** The "+" of a time's UTC offset arrives as a space if the caller did not escape it: "T10:00:00 02:00". */
const SPACE_BEFORE_UTC_OFFSET = /(?<=T[\d:.]+) (?=\d\d:\d\d$)/;

/** The segments of an API path: `/v1/<plural>/<id>/<part>`. */
export interface RouteParams {
  /** The plural of a kind's name, such as `agents`. */
  plural: string;
  id?: string;
  /** A command's verb, or the last segment of a query's route. */
  part?: string;
}

/** The query of the catalogue that an HTTP method and path stand for, if there is one. */
export function findQuery({ plural, id, part }: RouteParams, method: string): QueryEntry | undefined {
  const idSegment = id === undefined ? '' : '/{id}';
  const partSegment = part === undefined ? '' : `/${part}`;
  return QUERY_BY_ROUTE.get(`${method} /v1/${plural}${idSegment}${partSegment}`);
}

/** Turns the query string and the path's id into the JSON input that a NATS caller would send. */
export function queryInputOf(query: QueryEntry, queryString: Record<string, string | string[]>, id?: string): object {
  if (id !== undefined && 'id' in queryString) {
    throw new WakelineError('validation', "The id is in the path, so it can't be in the query string too");
  }

  const fields = inputFieldsOf(query.input);
  const entries = Object.entries(queryString).flatMap(([name, valueOrValues]) => {
    const field = fields.find((candidate) => candidate.name === name);
    // An empty value counts as no value. An unknown field is kept even so, for the validation to refuse.
    const values = [valueOrValues].flat().filter((value) => value !== '' || !field);
    if (values.length === 0) return [];
    if (field?.acceptsTime) values[0] = values[0]?.replace(SPACE_BEFORE_UTC_OFFSET, '+') ?? '';
    const value = values.length > 1 ? values : parseFieldText(field, values[0] ?? '');
    return [[name, value] as const];
  });
  return { ...Object.fromEntries(entries), ...(id !== undefined && { id }) };
}
