/**
 * Parses a row's JSON as `data`. `jsonb` refuses NUL and unpaired surrogates, and one such row would fail every query.
 * So the regular expression removes their escapes, and steps over escaped backslashes. `offset 0` keeps Postgres from
 * inlining the subquery, which would parse the JSON again for each column.
 */
const PARSED_JSON = String.raw`lateral (
  select regexp_replace(json, E'(\\\\\\\\)|\\\\u(0000|d[89a-f]..)', E'\\1', 'g')::jsonb as data offset 0) as parsed`;

/** A column is written as `name`, `name type`, or `name type path`. The path is by default the name in camel case. */
function columnSql(column: string): string {
  const [name = '', type = 'text', path = toCamelCase(name)] = column.split(' ');
  const steps = `'{${path.replaceAll('.', ',')}}'`;
  const value = type === 'jsonb' ? `data #> ${steps}` : `(data #>> ${steps})::${type}`;
  return `${value} as ${name}`;
}

function toCamelCase(name: string): string {
  return name.replace(/_(.)/g, (_, first: string) => first.toUpperCase());
}

function select(table: string, columns: string[], where = 'true'): string {
  return `select id as run_id, ${columns.map(columnSql).join(', ')} from ${table}, ${PARSED_JSON} where ${where}`;
}

const RECORDED_AT = 'recorded_at timestamptz at';

/**
 * The SQL views of runs that users may query themselves, by name. Postgres replaces a view only with one that begins
 * with the same columns, so add new columns last.
 */
export const SQL_VIEWS = {
  agent_runs: select(
    'entities',
    [
      'agent_id text agent',
      'goal',
      'phase',
      'outcome',
      'pool',
      'rc_id',
      'blueprint_id text blueprint.id',
      'blueprint_version bigint blueprint.version',
      'blueprint_hash text blueprint.hash',
      'agent_hash',
      'steps_done bigint',
      'step_count bigint',
      'tokens bigint usage.tokens',
      'time_ms bigint usage.timeMs',
      'error_phase text error.phase',
      'error_step text error.step',
      'error_message text error.message',
      'started_by',
      'started_at timestamptz',
      'ended_at timestamptz',
      'schedule_id text schedule',
      'scheduled_at timestamptz',
      'workflow text flow.workflow',
      'parent_run_id text flow.parent.run',
    ],
    "state <> 'deleted'",
  ),
  planning_log: select(
    'parts',
    ['step_index bigint index', 'step', 'skill', 'decided_by text by', 'reason', RECORDED_AT],
    "part = 'decisions'",
  ),
  llm_logs: select(
    'parts',
    [
      'call_key text key',
      'phase',
      'purpose',
      'step',
      'provider',
      'model',
      'system_prompt text system',
      'prompt',
      'response',
      'error_message text error.message',
      'input_tokens bigint',
      'output_tokens bigint',
      'duration_ms bigint',
      RECORDED_AT,
    ],
    "part = 'calls'",
  ),
  agent_lifecycle_events: select(
    'parts',
    ['revision bigint', 'event', 'phase', 'detail', 'caller text by', RECORDED_AT],
    "part = 'log'",
  ),
};
