import { conditionHolds, isPlainStep, renderArguments, renderTemplate, renderText } from '@wakeline/domain';
import { stepTemplatesOf, stringifyWithLiterals, toStdinText, WakelineError, type Step } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';
import { RunFailure } from '../../engine/run-failure.js';
import type { Attempt } from '../../engine/run-history.js';
import type { NormalizedSkill } from '../../skills/normalize-skills.js';
import type { RunProgress } from '../run-progress.js';
import type { Scope } from '../scopes.js';
import { renderStepInput } from './invoke-skill.js';
import { itemNameOf, renderItems } from './loop-items.js';

interface FingerprintSources {
  skill: NormalizedSkill | undefined;
  progress: RunProgress;
  /** The fields of its context that the skill's function has read. */
  reads: Attempt['reads'];
  /** Gives a person's answer, by the name of a step or an item. */
  answerOf: (name: string) => unknown;
}

/**
 * Hashes all that a step is given. It returns undefined if a reference has no value, which the step's attempt will
 * report.
 */
export function computeFingerprint(step: Step, scope: Scope, sources: FingerprintSources): string | undefined {
  try {
    if (isPlainStep(step)) return hashSkillCall(step, scope, sources);
    if (step.forEach === undefined) return hashTask(step, step.id, scope, sources);

    const items = renderItems(step, scope);
    return sha256(
      items.map((item, index) => hashTask(step, itemNameOf(step, index), { ...scope, item }, sources)).join(),
    );
  } catch (error) {
    if (error instanceof WakelineError || error instanceof RunFailure) return undefined;
    throw error;
  }
}

function hashTask(step: Step, name: string, scope: Scope, sources: FingerprintSources): string {
  if (!conditionHolds(step.if ?? true, scope)) return 'skipped';

  const scopeWithAnswer = { ...scope, answer: sources.answerOf(name) };
  const { run, approval } = stepTemplatesOf(step);
  const waits = [step.sleep, step.waitFor?.signal, renderTemplate([run, approval], scopeWithAnswer)];
  return sha256(stringifyWithLiterals([waits, hashSkillCall(step, scopeWithAnswer, sources)]));
}

function hashSkillCall(step: Step, scope: Scope, { skill, progress, reads = [] }: FingerprintSources): string {
  const {
    run: skillFunction,
    command = [],
    cwd = '',
    env = {},
    prompt = '',
    system = '',
    output = 'text',
    schema,
  } = skill ?? {};
  // The steps' results may be large, so their running hash stands in for them.
  const valueByContextField = {
    goal: scope.goal,
    context: scope.context,
    steps: progress.resultsHash,
    working: [progress.resultsHash, progress.loaded?.inherits],
  };

  const input = renderStepInput(step, skill, scope);
  const skillScope = { ...scope, input };
  const variableNames = Object.keys(env).sort();
  // Stored fingerprints are hashes of this object, so its keys and their order must not change.
  const givenToStep = {
    skill: step.skill,
    output,
    input: skillFunction ? input : toStdinText(input),
    arguments: command.flatMap((template) => renderArguments(template, skillScope)),
    texts: [cwd, prompt, system].map((template) => renderText(template, skillScope)),
    env: variableNames.map((name) => [name, renderText(env[name] ?? '', skillScope)]),
    read: reads.map((field) => valueByContextField[field]),
    schema,
  };
  return sha256(stringifyWithLiterals(givenToStep));
}
