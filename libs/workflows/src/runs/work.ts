import { idOf, WakelineError, type Failure, type MemorySummary, type TemplateScope } from '@wakeline/domain';
import type { Client, Logger } from '@wakeline/sdk';
import { AgentError, type Secrets } from '@wakeline/worker';
import { RunFailure, type SkillContext, type SkillHooks } from '../skills/skill.js';
import type { RunSkills } from '../skills/skills.js';
import { failureFrom } from './failures.js';
import type { Journal } from './journal.js';
import type { RunModel } from './model.js';
import { dictionary, type Progress } from './progress.js';

/** A run that has outlived this many workers at one point may be what kills them. */
export const MAX_LOST = 3;

/** What the phases of one claimed run share. */
export interface Work {
  client: Client;
  logger: Logger;
  journal: Journal;
  progress: Progress;
  skills: RunSkills;
  hooks: SkillHooks;
  secrets: Secrets;
  model: RunModel;
}

export type Scope = TemplateScope &
  Pick<SkillContext, 'run' | 'goal' | 'context' | 'steps' | 'memories'> & { working: Record<string, unknown> };

/**
 * What references stand for. In `recorded` a memory is only its name, so that a run's own events keep no copy of what
 * can be forgotten.
 */
export interface Scopes {
  real: Scope;
  recorded: Scope;
}

export function scopesOf(progress: Progress, recalled: readonly MemorySummary[], inherited: object): Scopes {
  const id = idOf(progress.start);
  const { rcId, agent, goal } = progress.started;
  const { steps } = progress;
  const working = Object.assign(dictionary<unknown>(), inherited);
  for (const [step, { status, output }] of Object.entries(steps)) if (status === 'succeeded') working[step] = output;
  const { context } = progress;
  const scope = (textOf: (memory: MemorySummary) => string): Scope => ({
    ...{
      run: { id, rcId, agent },
      goal,
      context,
      steps: progress.spelledSteps,
      working,
      memories: recalled.map(textOf),
    },
    memory: Object.fromEntries(
      recalled.flatMap((memory) => (memory.key ? [[memory.key, textOf(memory)] as const] : [])),
    ),
  });
  const real = scope(({ text }) => text);
  return { real, recorded: recalled.length > 0 ? scope(({ id }) => `[memory ${id}]`) : real };
}

/** The same, and the stack of anything unforeseen goes to the worker's own log, for whoever wrote the code. */
export function failed({ journal, logger, secrets }: Work, error: unknown, where: object, otherwise?: string): Failure {
  const foreseen = [RunFailure, AgentError, WakelineError].some((type) => error instanceof type);
  if (!foreseen && error instanceof Error && !journal.lease.signal.aborted)
    logger.warn(
      { run: journal.summary.id, ...where, error: secrets.redact(error.stack ?? error.message) },
      'a run threw',
    );
  return failureFrom(error, secrets, otherwise);
}

export function workersLost(): RunFailure {
  return new RunFailure('workers_lost', `${MAX_LOST} workers in a row fell silent at this point`);
}
