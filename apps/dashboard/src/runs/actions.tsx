import type { ReactNode } from 'react';
import { contextInput, ownPool, parseWithLiterals, type RunSummary } from 'wakeline/browser';
import { go } from '../live/route.js';
import { client } from '../live/session.js';
import { Action } from '../ui/actions.js';
import { newId } from '../ui/format.js';

/** Each names its step, so that an answer that comes late never answers a later question. */
export function Answers({ run: { id, question } }: { run: RunSummary }): ReactNode {
  const step = question?.step;
  return (
    <>
      <Action className="primary" run={() => client.runs.approve(id, { step })}>
        Approve
      </Action>
      <Action run={() => client.runs.reject(id, { step })}>Reject</Action>
    </>
  );
}

/** No worker is left for one that `wakeline run FILE` ran by itself. */
export function canRunAgain({ id, outcome, pool }: RunSummary): boolean {
  return outcome !== null && pool !== ownPool(id);
}

/** One that failed or was cancelled goes on from a step. One that succeeded begins anew, with its `context`. */
export async function runAgain(run: RunSummary, context: string, step?: string): Promise<void> {
  const { id, blueprint, outcome, goal, agent, pool, budget, persistent } = run;
  const anew = { blueprint: blueprint.id, version: blueprint.version, goal, agent, pool, budget, persistent };
  const next = newId(blueprint.id);
  await client.runs.start(
    next,
    outcome === 'succeeded' ? { ...anew, ...contextInput(parseWithLiterals(context) as object) } : { from: id, step },
  );
  go(`runs/${next}`);
}
