// Converts between a schedule's settings and the texts of its form.

import { durationTextOf, stringifyWithLiterals, withLiterals, type ScheduleSummary } from 'wakeline/browser';
import type { client } from '../api/client.js';
import { parseContextField } from '../runs/parse-context-field.js';
import { parseOptionalJsonField } from '../ui/parse-json-field.js';

type SetScheduleInput = Parameters<typeof client.schedules.set>[1];
type ScheduledStart = ScheduleSummary['start'];

export type FieldName =
  | 'id'
  | 'timing'
  | 'cron'
  | 'timezone'
  | 'interval'
  | 'overlap'
  | 'catch-up'
  | 'source'
  | 'workflow'
  | 'input'
  | 'blueprint'
  | 'version'
  | 'context'
  | 'pool';
export type FormValues = Record<FieldName, string>;

const DEFAULT_POOL = 'default';

export function defaultValuesOf(blueprintIds: string[]): FormValues {
  const onlyBlueprintId = blueprintIds.length === 1 ? blueprintIds[0] : undefined;
  return {
    id: '',
    timing: 'cron',
    cron: '',
    timezone: localTimezone(),
    interval: '',
    overlap: 'skip',
    'catch-up': '1h',
    source: blueprintIds.length > 0 ? 'blueprint' : 'workflow',
    workflow: '',
    input: '',
    blueprint: onlyBlueprintId ?? '',
    version: '',
    context: '',
    pool: DEFAULT_POOL,
  };
}

export function savedValuesOf({ id, cron, timezone, everyMs, overlap, catchUpMs, start }: ScheduleSummary): FormValues {
  return {
    id,
    timing: cron === null ? 'interval' : 'cron',
    cron: cron ?? '',
    timezone: timezone ?? localTimezone(),
    interval: everyMs === null ? '' : durationTextOf(everyMs),
    overlap,
    'catch-up': catchUpMs === 0 ? '0s' : durationTextOf(catchUpMs),
    source: start.workflow ? 'workflow' : 'blueprint',
    workflow: start.workflow ?? '',
    input: inputJsonOf(start),
    blueprint: start.blueprint ?? '',
    version: String(start.version ?? ''),
    context: contextJsonOf(start),
    pool: start.pool ?? DEFAULT_POOL,
  };
}

/** The context of a schedule's runs as JSON, with its numbers as they were typed. It is empty if there is none. */
export function contextJsonOf({ context, asTyped }: ScheduledStart): string {
  const json = stringifyWithLiterals(withLiterals(context ?? {}, asTyped?.context));
  return json === '{}' ? '' : json;
}

/** The input of a schedule's workflow as JSON. It is empty if there is none. */
export function inputJsonOf({ input }: ScheduledStart): string {
  return input === undefined ? '' : JSON.stringify(input);
}

/** `set` replaces all settings, so what the form doesn't show, or wasn't changed in it, is taken from `savedStart`. */
export function setInputOf(values: FormValues, savedStart: ScheduledStart | undefined): SetScheduleInput {
  const timing =
    values.timing === 'cron'
      ? { cron: values.cron.trim(), timezone: values.timezone.trim() }
      : { every: readDuration('The interval', values.interval) };
  const start =
    values.source === 'workflow' ? workflowStartOf(values, savedStart) : blueprintStartOf(values, savedStart);
  const pool = values.pool.trim();
  const keepsDefaultPool = pool === DEFAULT_POOL && savedStart?.pool === undefined;

  return {
    ...timing,
    overlap: values.overlap as ScheduleSummary['overlap'],
    catchUp: readDuration('The time to catch up', values['catch-up']),
    start: { ...start, pool: keepsDefaultPool ? undefined : pool },
  };
}

/** The server refuses a blueprint's settings beside a workflow, so they are dropped. */
function workflowStartOf(values: FormValues, savedStart: ScheduledStart = {}): ScheduledStart {
  const { blueprint, version, context, asTyped, persistent, ...kept } = savedStart;
  return { ...kept, workflow: values.workflow.trim(), input: parseOptionalJsonField('The input', values.input) };
}

function blueprintStartOf(values: FormValues, savedStart: ScheduledStart = {}): ScheduledStart {
  const { workflow, input, ...kept } = savedStart;
  return {
    ...kept,
    ...readContext(values.context.trim(), savedStart),
    blueprint: values.blueprint,
    version: values.version ? Number(values.version) : undefined,
  };
}

/** A context that was not edited is not parsed again, because JSON can't show every spelling, such as `True`. */
function readContext(json: string, savedStart: ScheduledStart): Partial<ScheduledStart> {
  if (json === contextJsonOf(savedStart)) return {};
  // The old spellings must go, even if the new context has none.
  return { asTyped: undefined, ...parseContextField(json) };
}

/** The API would take a bare number for milliseconds, which a person seldom means. */
function readDuration(fieldName: string, text: string): string {
  const duration = text.trim();
  if (/^[\d.]+$/.test(duration)) throw new Error(`${fieldName} needs a unit, such as 90s, 10m, 12h or 1d`);
  return duration;
}

function localTimezone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone;
}
