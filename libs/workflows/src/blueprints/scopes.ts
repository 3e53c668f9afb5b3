import { entityIdOf, WakelineError, type MemorySummary, type TemplateScope } from '@wakeline/domain';
import { RunFailure } from '../engine/run-failure.js';
import type { SkillContext } from '../skills/skill.js';
import { createDictionary, type RunProgress } from './run-progress.js';

/** The values that a blueprint's `${{ … }}` references stand for, such as `${{ steps.read.output }}`. */
export type Scope = TemplateScope &
  Pick<SkillContext, 'run' | 'goal' | 'context' | 'steps' | 'memories'> & { working: Record<string, unknown> };

/**
 * Two versions of anything that may contain the text of a memory. A memory can be forgotten, but a run's events are
 * never erased, so they must keep no copy of that text.
 */
export interface RealAndRecorded<Value> {
  /** What a skill or a model is given. */
  real: Value;
  /** What the run's events store. It has `[memory ID]` in place of each memory's text. */
  recorded: Value;
}

export type Scopes = RealAndRecorded<Scope>;

/** Builds a run's two scopes. They share `steps` and `working`, which grow as the run's steps end. */
export function buildScopes(
  progress: RunProgress,
  recalledMemories: readonly MemorySummary[],
  inheritedWorkingMemory: object,
): Scopes {
  const id = entityIdOf(progress.firstEvent);
  const { rcId, agent, goal, scheduledAt } = progress.initialized;

  const working = Object.assign(createDictionary<unknown>(), inheritedWorkingMemory);
  for (const [step, { status, output }] of Object.entries(progress.results)) {
    if (status === 'succeeded') working[step] = output;
  }

  const buildScope = (textOf: (memory: MemorySummary) => string): Scope => {
    const textsByKey = recalledMemories.flatMap((memory) =>
      memory.key ? [[memory.key, textOf(memory)] as const] : [],
    );
    return {
      run: { id, rcId, agent, ...(scheduledAt && { scheduledAt }) },
      goal,
      context: progress.context,
      steps: progress.resultsAsTyped,
      working,
      memories: recalledMemories.map(textOf),
      memory: Object.fromEntries(textsByKey),
    };
  };

  const real = buildScope((memory) => memory.text);
  const recorded = recalledMemories.length > 0 ? buildScope((memory) => memoryPlaceholderOf(memory.id)) : real;
  return { real, recorded };
}

/** What the `recorded` scope has in place of a memory's text. */
export function memoryPlaceholderOf(id: string): string {
  return `[memory ${id}]`;
}

/** Adds a value that only some steps have, such as a loop's `item`. */
export function extendScopes(scopes: Scopes, name: string, value: RealAndRecorded<unknown>): Scopes {
  const real = { ...scopes.real, [name]: value.real };
  const recorded = scopes.recorded === scopes.real ? real : { ...scopes.recorded, [name]: value.recorded };
  return { real, recorded };
}

/**
 * Fills in references once for each scope. In a run with no memories the two scopes are one, and it fills them in once.
 */
export function renderInBothScopes<Value>(
  scopes: Scopes,
  render: (scope: Scope, version: keyof Scopes) => Value,
): RealAndRecorded<Value> {
  try {
    const real = render(scopes.real, 'real');
    const recorded = scopes.recorded === scopes.real ? real : render(scopes.recorded, 'recorded');
    return { real, recorded };
  } catch (error) {
    rethrowAsBadInput(error);
  }
}

/** A reference that has no value throws a `WakelineError`. For a run, that is the failure `bad_input`. */
export function rethrowAsBadInput(error: unknown): never {
  throw error instanceof WakelineError ? new RunFailure('bad_input', error.message) : error;
}
