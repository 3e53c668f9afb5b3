import { WakelineError, type FailureDetails } from '@wakeline/domain';
import type { Client, Logger } from '@wakeline/sdk';
import { AgentError, type Secrets } from '@wakeline/worker';
import { RunFailure } from '../skills/run-failure.js';
import type { RunSkills } from '../skills/run-skills.js';
import type { SkillHooks } from '../skills/skill.js';
import { toFailure } from './failures.js';
import type { RunJournal } from './run-journal.js';
import type { RunModel } from './run-model.js';
import type { RunProgress } from './run-progress.js';

/** A run that this worker holds the lease on, with all that its phases and steps share. `RunJob` creates it. */
export interface ClaimedRun {
  client: Client;
  logger: Logger;
  /** Writes to the run's history. */
  journal: RunJournal;
  /** What the run's history says so far. */
  progress: RunProgress;
  skills: RunSkills;
  /** The worker's own hooks. The hooks that the blueprint names are among the skills. */
  hooks: SkillHooks;
  secrets: Secrets;
  model: RunModel;
}

/**
 * Converts an error to a failure for the run's history, as `toFailure` does. The history gets no stack, so the stack of
 * an unexpected error also goes to the worker's service log, with `logFields`, for whoever wrote the code that threw.
 */
export function logAndConvertError(
  { journal, logger, secrets }: Pick<ClaimedRun, 'journal' | 'logger' | 'secrets'>,
  error: unknown,
  logFields: object,
  defaultReason?: string,
): FailureDetails {
  const isExpected = error instanceof RunFailure || error instanceof AgentError || error instanceof WakelineError;
  // After the lease has ended, an error is most likely only the result of the abort.
  if (error instanceof Error && !isExpected && !journal.lease.signal.aborted) {
    const stack = secrets.redact(error.stack ?? error.message);
    logger.warn({ run: journal.summary.id, ...logFields, error: stack }, 'a run threw');
  }
  return toFailure(error, secrets, defaultReason);
}
