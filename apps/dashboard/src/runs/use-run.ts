import {
  readAll,
  type Blueprint,
  type HistoryItem,
  type RunData,
  type RunEventName,
  type RunSummary,
} from 'wakeline/browser';
import { client } from '../api/client.js';
import type { QueryResult } from '../api/live-query.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { usePastTime } from '../routing/moment.js';
import { waitsOf, type Wait } from './waits.js';

/** All that a run's page shows. */
export interface LoadedRun {
  run: RunSummary;
  /** All of the run's events, oldest first. */
  history: HistoryItem[];
  /** The run's waits, both open and ended, oldest first. */
  waits: Wait[];
  /**
   * The current version of the run's blueprint, for running it again.
   * It is loaded once the run has ended, and not in the past.
   */
  currentBlueprint?: { version: number; definition: Blueprint } | undefined;
}

/** The data of one of a run's events, with the event's time. */
export type TimedRunData<Name extends RunEventName> = RunData<Name> & { atMs: number };

/**
 * A run with its events, kept live. The page works out its details from the events, so the past needs no other queries.
 * After the first read, only new events are requested.
 */
export function useRun(id: string): QueryResult<LoadedRun> {
  const at = usePastTime();
  const runQuery = useLiveQuery<LoadedRun>({ kind: 'run', id }, [], async (freshness, previous) => {
    const knownEvents = previous?.history ?? [];
    const run = await client.runs.get(id, { ...freshness, at });
    const after = knownEvents.at(-1)?.position;
    const { items: newEvents } = await readAll<HistoryItem>(client, 'run', 'events', { ...freshness, id, at, after });
    const history = [...knownEvents, ...newEvents];
    return { run, history, waits: waitsOf(history) };
  });

  const run = runQuery.data?.run;
  const blueprintId = run?.outcome && !at ? run.blueprint?.id : undefined;
  const blueprintWatch = blueprintId ? { kind: 'blueprint', id: blueprintId } : {};
  const blueprintQuery = useLiveQuery(blueprintWatch, [], async (freshness) =>
    blueprintId ? client.blueprints.definition(blueprintId, freshness) : undefined,
  );

  return {
    data: runQuery.data && { ...runQuery.data, currentBlueprint: blueprintQuery.data },
    error: runQuery.error ?? blueprintQuery.error,
  };
}

/** The data of the run's events of one type, oldest first. */
export function eventsNamed<Name extends RunEventName>({ history }: LoadedRun, name: Name): TimedRunData<Name>[] {
  return history
    .filter(({ event }) => event.type === `wakeline.run.${name}.v1`)
    .map(({ event }) => ({ ...event.data, atMs: Date.parse(event.time) }) as TimedRunData<Name>);
}

/**
 * The question that the run has put with `ask`: a blueprint's plain approval, or an escalation. It takes only a note.
 * The summary's `question` may also be an approval that is a wait, and that has a form of its own.
 */
export function plainQuestionOf(record: LoadedRun): RunSummary['question'] {
  const { question } = record.run;
  return question?.step === eventsNamed(record, 'asked').at(-1)?.step ? question : null;
}

/** The input that a workflow's run was started with, as JSON text. */
export function inputJsonOf(record: LoadedRun): string | undefined {
  return eventsNamed(record, 'initialized')[0]?.input;
}

/** The context that the run was started with, as JSON text. */
export function contextJsonOf(record: LoadedRun): string {
  return eventsNamed(record, 'initialized')[0]?.context ?? '{}';
}
