import type { JSONSchema7 } from '@ai-sdk/provider';
import { withoutLiterals } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';
import type { ClaimedRun } from '../claimed-run.js';
import type { Prompt } from '../run-model.js';
import type { RealAndRecorded, Scopes } from '../scopes.js';
import type { SkillContext } from '../../skills/skill.js';

const PROMPT_HASH_CHARS = 12;

/** The occasion on which a skill or a hook is run. */
export interface SkillInvocation {
  /** The id of the step. */
  step: string;
  attempt: number;
  /** Set for a hook, so that its model calls and its idempotency key differ from those of the step itself. */
  hook?: 'before' | 'after';
  /** The note of the person who approved the step. */
  note: string | undefined;
  signal: AbortSignal;
}

/** The model gets the `real` prompt. The run's history stores the `recorded` prompt, which has no texts of memories. */
type AskModel = (prompts: RealAndRecorded<Prompt>, schema?: JSONSchema7) => Promise<string>;

/**
 * Creates the `context` that a skill or a hook gets for one invocation, with the secrets that `secretNames` lists.
 * `askModel` is the function behind `context.ask`. A skill that is a prompt uses it directly, to keep memories out of
 * the recorded prompt.
 */
export function createSkillContext(
  claimedRun: ClaimedRun,
  scopes: Scopes,
  invocation: SkillInvocation,
  secretNames?: string[],
): { context: SkillContext; askModel: AskModel } {
  const { progress, secrets } = claimedRun;
  const { step, attempt, hook, note, signal } = invocation;
  const { run, goal, working, memories } = scopes.real;
  const askModel = createAskModel(claimedRun, invocation);
  // All attempts at a step share one key, but each attempt's hooks have keys of their own.
  const keyInRun = hook ? `${step}:${hook}:${attempt}` : step;

  const context: SkillContext = {
    run,
    goal,
    // A literal is a number or a boolean with its spelling, such as `3.10`. A function gets plain values instead.
    context: withoutLiterals(scopes.real.context) as SkillContext['context'],
    steps: progress.results,
    working,
    memories,
    step,
    attempt,
    note,
    signal,
    idempotencyKey: `${progress.firstEvent.id}:${keyInRun}`,
    secrets: secrets.pick(secretNames),
    ask: (prompt, { system } = {}) => askModel({ real: { prompt, system }, recorded: { prompt, system } }),
  };
  return { context, askModel };
}

/**
 * Gives each model call a key, by which a worker finds the recorded reply after a crash. The key comes from the
 * prompt's text and not from the order of the calls, because calls that a skill makes concurrently may begin in another
 * order next time.
 */
function createAskModel({ model }: ClaimedRun, { step, attempt, hook, signal }: SkillInvocation): AskModel {
  const callCountByPrompt = new Map<string, number>();
  return (prompts, schema) => {
    const promptHash = sha256(JSON.stringify(prompts.recorded)).slice(0, PROMPT_HASH_CHARS);
    const callCount = (callCountByPrompt.get(promptHash) ?? 0) + 1;
    callCountByPrompt.set(promptHash, callCount);

    const key = `${hook ?? 'step'}:${step}:${attempt}:${promptHash}:${callCount}`;
    return model.ask({ key, purpose: 'step', step, schema, ...prompts }, signal);
  };
}
