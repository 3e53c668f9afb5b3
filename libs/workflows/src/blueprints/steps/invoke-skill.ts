import { toInlineText, referencesIn, renderTemplate, renderText, withoutLiterals, type Step } from '@wakeline/domain';
import { ANY_JSON_SCHEMA } from '@wakeline/models';
import { abortable } from '@wakeline/sdk';
import type { ClaimedRun } from '../claimed-run.js';
import type { Prompt } from '../run-model.js';
import type { Attempt } from '../../engine/run-history.js';
import { renderInBothScopes, rethrowAsBadInput } from '../scopes.js';
import type { RealAndRecorded, Scope, Scopes } from '../scopes.js';
import type { NormalizedSkill } from '../../skills/normalize-skills.js';
import { RunFailure } from '../../engine/run-failure.js';
import { runProgram } from '../../skills/run-program.js';
import { serializeOutput } from './serialize-output.js';
import { createSkillContext, type SkillInvocation } from './skill-context.js';
import { watchReads } from './watch-reads.js';

/**
 * Runs one skill, which is a function, a program or a prompt, for a step or as a hook. The skill gets `input.real`, and
 * `input.recorded` is the same input without the texts of memories. Returns the output as the run's history stores it.
 * For a function, `reads` lists the parts of the run that the function read from its context.
 */
export async function invokeSkill(
  run: ClaimedRun,
  scopes: Scopes,
  skillName: string,
  input: RealAndRecorded<unknown>,
  invocation: SkillInvocation,
): Promise<Pick<Attempt, 'output' | 'isJson' | 'reads'>> {
  const skill = run.skills.get(skillName);
  if (!skill) throw new RunFailure('missing', `This worker lacks the skill ${skillName}`);
  const { context, askModel } = createSkillContext(run, scopes, invocation, skill.secrets);
  await run.journal.confirmLease(context.signal);

  let output: unknown;
  let reads: Attempt['reads'];
  if (skill.run) {
    const { watchedContext, listReads } = watchReads(context);
    // A literal is a number or a boolean with its spelling, such as `3.10`. A function gets plain values instead.
    const returned = skill.run(withoutLiterals(input.real), watchedContext);
    output = await abortable(Promise.resolve(returned), context.signal);
    reads = listReads();
  } else if (skill.command) {
    const scope = { ...scopes.real, input: input.real };
    output = await runProgram(skill, scope, context, run.secrets).catch(rethrowAsBadInput);
  } else {
    const prompts = renderInBothScopes(scopes, (scope, version) =>
      renderPrompt(skill, { ...scope, input: input[version] }),
    );
    output = await askModel(prompts, skill.schema ?? (skill.output === 'json' ? ANY_JSON_SCHEMA : undefined));
  }
  return { ...serializeOutput(output, skill, run.secrets), reads };
}

/**
 * Fills in the references of a step's input. A blank `input:` gives a program or a prompt no input, and not the word
 * "null".
 */
export function renderStepInput({ input }: Step, skill: NormalizedSkill | undefined, scope: Scope): unknown {
  const hasNoInput = input === null && !skill?.run;
  return hasNoInput ? undefined : renderTemplate(input, scope);
}

/** If neither of a skill's texts refers to the step's input, the input is appended to the prompt. */
function renderPrompt({ prompt = '', system }: NormalizedSkill, scope: Scope): Prompt {
  const shouldAppendInput =
    scope.input !== undefined && !referencesIn([prompt, system]).some(({ path }) => path[0] === 'input');
  return {
    system: system && renderText(system, scope),
    prompt: renderText(prompt, scope) + (shouldAppendInput ? `\n\n${toInlineText(scope.input)}` : ''),
  };
}
