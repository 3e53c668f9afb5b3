import type { ReactNode } from 'react';
import { contextInput, ownPool, parseWithLiterals, type Blueprint } from 'wakeline/browser';
import { go } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { newId } from '../ui/format.js';
import { named, type RunRecord } from './record.js';

export type StartInput = NonNullable<Parameters<typeof client.runs.start>[1]>;

/** The context of a run, as JSON text. */
export function contextOf(record: RunRecord): string {
  return named(record, 'initialized')[0]?.context ?? '{}';
}

/** A run that `wakeline run FILE` started had a worker of its own, so no worker is left in its pool. */
export function canRunAgain({ run: { id, outcome, pool } }: RunRecord): boolean {
  return outcome !== null && pool !== ownPool(id);
}

/**
 * What starts a run again. It takes the blueprint's current version, since that may have been mended.
 * A goal or an agent that the run was given is kept, and one that it had from the blueprint follows the blueprint.
 */
export function repeatOf(record: RunRecord): StartInput {
  const { run, current } = record;
  const { id, blueprint, outcome, pool, persistent } = run;
  const before = JSON.parse(named(record, 'initialized')[0]?.definition ?? '{}') as Blueprint;
  const now = current && current.version > blueprint.version ? current : { ...blueprint, definition: before };
  const agentOf = (definition: Blueprint): string => definition.agent ?? definition.id;
  const isMended = now.version !== blueprint.version;
  return {
    blueprint: blueprint.id,
    version: now.version,
    goal: run.goal === before.goal ? now.definition.goal : run.goal,
    agent: run.agent === agentOf(before) ? agentOf(now.definition) : run.agent,
    budget: { ...run.budget, ...(isMended && now.definition.budget) },
    rcId: run.rcId === id ? undefined : run.rcId,
    pool,
    persistent,
    // A run that failed or was cancelled goes on from a step, and a run that succeeded begins anew.
    from: outcome === 'succeeded' ? undefined : id,
    ...contextInput(parseWithLiterals(contextOf(record)) as object),
  };
}

export function RunAgain({ record, step }: { record: RunRecord; step?: string }): ReactNode {
  if (!canRunAgain(record) || !record.current) return null;
  const input = { ...repeatOf(record), step };
  const start = async (): Promise<void> => {
    const id = newId(record.run.blueprint.id);
    await client.runs.start(id, input);
    go(`runs/${id}`);
  };
  return (
    <Action need="run.start" run={start}>
      Run again{step && ` from ${step}`}
      {input.version !== record.run.blueprint.version && ` with version ${input.version}`}
    </Action>
  );
}
