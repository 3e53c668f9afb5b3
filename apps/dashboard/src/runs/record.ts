import { readAll, traceIn } from 'wakeline/browser';
import type { Blueprint, HistoryItem, RunData, RunEventName, RunSummary, TraceEntry } from 'wakeline/browser';
import { useLoad, type Loaded } from '../live/load.js';
import { useAt } from '../live/route.js';
import { client } from '../live/session.js';

export interface RunRecord {
  run: RunSummary;
  history: HistoryItem[];
  /** The current version of its blueprint, once the run has ended. */
  current?: { version: number; definition: Blueprint } | undefined;
}

export type Happened<Name extends RunEventName> = RunData<Name> & { atMs: number };

/** All that the page shows is in the run's events, so the past needs nothing of its own. Only new ones are read. */
export function useRun(id: string): Loaded<RunRecord> {
  const at = useAt();
  const loaded = useLoad<RunRecord>({ kind: 'run', id }, [], async (fresh, before) => {
    const history = before?.history ?? [];
    const run = await client.runs.get(id, { ...fresh, at });
    const after = history.at(-1)?.position;
    const { items } = await readAll<HistoryItem>(client, 'run', 'events', { ...fresh, id, at, after });
    return { run, history: [...history, ...items] };
  });
  const { run } = loaded.data ?? {};
  const blueprint = run?.outcome && !at ? run.blueprint.id : undefined;
  const current = useLoad(blueprint ? { kind: 'blueprint', id: blueprint } : {}, [], async (fresh) =>
    blueprint ? client.blueprints.definition(blueprint, fresh) : undefined,
  );
  return { data: loaded.data && { ...loaded.data, current: current.data }, error: loaded.error ?? current.error };
}

export function named<Name extends RunEventName>({ history }: RunRecord, name: Name): Happened<Name>[] {
  return history
    .filter(({ event }) => event.type === `wakeline.run.${name}.v1`)
    .map(({ event }) => ({ ...event.data, atMs: Date.parse(event.time) }) as Happened<Name>);
}

/** Every attempt that has ended, with those that a cancel or a crash cut short. */
export function attemptsOf({ history }: RunRecord): TraceEntry[] {
  return history.flatMap(({ event }) => traceIn(event));
}
