/** `jsonb` refuses NUL and half a surrogate pair, and one such row would fail every query. So here they are left out. */
const DATA = String.raw`lateral (
  select regexp_replace(json, E'(\\\\\\\\)|\\\\u(0000|d[89a-f]..)', E'\\1', 'g')::jsonb as data offset 0) as parsed`;

/** Each column is `name`, `name type`, or `name type path`. Without a path it is the field of that name in camel case. */
function select(from: string, columns: string[], where = 'true'): string {
  const selected = columns.map((column) => {
    const [name = '', type = 'text', path = name.replace(/_(.)/g, (_, first: string) => first.toUpperCase())] =
      column.split(' ');
    const steps = `'{${path.replaceAll('.', ',')}}'`;
    return `${type === 'jsonb' ? `data #> ${steps}` : `(data #>> ${steps})::${type}`} as ${name}`;
  });
  return `select id as run_id, ${selected.join(', ')} from ${from}, ${DATA} where ${where}`;
}

const AT = 'recorded_at timestamptz at';

/** For users' own SQL. Postgres replaces a view only with one that has the same columns first, so new ones go last. */
export const SQL_VIEWS = {
  agent_runs: select('entities', [
    ...['agent_id text agent', 'goal', 'phase', 'outcome', 'pool', 'rc_id', 'blueprint_id text blueprint.id'],
    ...['blueprint_version bigint blueprint.version', 'blueprint_hash text blueprint.hash', 'agent_hash'],
    ...['steps_done bigint', 'step_count bigint', 'tokens bigint usage.tokens', 'time_ms bigint usage.timeMs'],
    ...['error_phase text error.phase', 'error_step text error.step', 'error_message text error.message'],
    ...['started_by', 'started_at timestamptz', 'ended_at timestamptz'],
  ]),
  planning_log: select(
    'parts',
    ['step_index bigint index', 'step', 'skill', 'decided_by text by', 'reason', AT],
    "part = 'decisions'",
  ),
  llm_logs: select(
    'parts',
    [
      ...['call_key text key', 'phase', 'purpose', 'step', 'provider', 'model', 'system_prompt text system', 'prompt'],
      ...['response', 'error_message text error.message', 'input_tokens bigint', 'output_tokens bigint'],
      ...['duration_ms bigint', AT],
    ],
    "part = 'calls'",
  ),
  agent_lifecycle_events: select(
    'parts',
    ['revision bigint', 'event', 'phase', 'detail', 'caller text by', AT],
    "part = 'log'",
  ),
};
