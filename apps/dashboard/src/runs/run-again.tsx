import type { ReactNode } from 'react';
import { contextInput, ownPool, parseWithLiterals, type Blueprint } from 'wakeline/browser';
import { client } from '../api/client.js';
import { createId } from '../api/create-id.js';
import { navigateTo } from '../routing/navigation.js';
import { CommandButton } from '../ui/buttons.js';
import { contextJsonOf, eventsNamed, type LoadedRun } from './use-run.js';

export type StartRunInput = NonNullable<Parameters<typeof client.runs.start>[1]>;

/**
 * Starts a new run with the settings of a run that has ended.
 * With `step`, the new run reuses the results before that step.
 */
export function RunAgainButton({ record, step }: { record: LoadedRun; step?: string }): ReactNode {
  const { blueprint } = record.run;
  if (!blueprint || !canRunAgain(record) || !record.currentBlueprint) return null;

  const input = { ...rerunInputOf(record), step };
  const start = async (): Promise<void> => {
    const id = createId(blueprint.id);
    await client.runs.start(id, input);
    navigateTo(`runs/${id}`);
  };
  return (
    <CommandButton requires="run.start" onPress={start}>
      Run again{step && ` from ${step}`}
      {input.version !== blueprint.version && ` with version ${input.version}`}
    </CommandButton>
  );
}

/** A run that `wakeline run FILE` started had a pool and a worker of its own, so no worker is left to run it again. */
export function canRunAgain({ run: { id, outcome, pool } }: LoadedRun): boolean {
  return outcome !== null && pool !== ownPool(id);
}

/**
 * The input of the command that starts a run again. It uses the blueprint's current version, which may have a fix.
 * A goal or an agent that the run overrode is kept. Otherwise the goal and the agent follow the current version.
 */
export function rerunInputOf(record: LoadedRun): StartRunInput {
  const { run, currentBlueprint } = record;
  const { id, blueprint, outcome, pool, persistent, throttle } = run;
  if (!blueprint) throw new Error(`${id} is a run of a workflow, which can only be started anew`);

  const [initialized] = eventsNamed(record, 'initialized');
  const oldDefinition = JSON.parse(initialized?.definition ?? '{}') as Blueprint;
  const hasNewerVersion = currentBlueprint !== undefined && currentBlueprint.version > blueprint.version;
  const newDefinition = hasNewerVersion ? currentBlueprint.definition : oldDefinition;

  return {
    blueprint: blueprint.id,
    version: hasNewerVersion ? currentBlueprint.version : blueprint.version,
    goal: run.goal === oldDefinition.goal ? newDefinition.goal : run.goal,
    agent: run.agent === defaultAgentOf(oldDefinition) ? defaultAgentOf(newDefinition) : run.agent,
    budget: { ...run.budget, ...(hasNewerVersion && newDefinition.budget) },
    // The release id defaults to the run's own id, and then the new run gets its own too.
    rcId: run.rcId === id ? undefined : run.rcId,
    pool,
    persistent,
    throttle: throttle ?? undefined,
    // After a failure or a cancellation the new run continues from a step.
    // After a success it starts from the beginning.
    from: outcome === 'succeeded' ? undefined : id,
    // These two functions keep the spelling of the context's numbers, so that 3.10 does not become 3.1.
    ...contextInput(parseWithLiterals(contextJsonOf(record)) as object),
  };
}

function defaultAgentOf(definition: Blueprint): string {
  return definition.agent ?? definition.id;
}
