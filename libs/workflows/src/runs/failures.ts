import { messageOf, shorten, type Failure } from '@wakeline/domain';
import { AgentError, type Secrets } from '@wakeline/worker';
import { RunFailure } from '../skills/skill.js';

export function budgetSpent(what: string, field: string): RunFailure {
  return new RunFailure('budget_spent', `The run has used its ${what}; repeat it with a larger budget.${field}`);
}

/** Any error as the log may have it. */
export function failureFrom(error: unknown, secrets: Secrets, otherwise = 'skill_failed'): Failure {
  const reason = error instanceof RunFailure ? error.reason : error instanceof AgentError ? 'model_failed' : otherwise;
  return { reason, message: shorten(secrets.redact(messageOf(error))) };
}
