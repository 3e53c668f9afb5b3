import type { JSONSchema7 } from '@ai-sdk/provider';
import {
  asJson,
  asText,
  jsonIn,
  LIMITS,
  messageOf,
  nestsDeeperThan,
  parseOutput,
  referencesIn,
  render,
  renderText,
  VALUE_BYTES,
  WakelineError,
  withoutLiterals,
  type Step,
} from '@wakeline/domain';
import { ANY_JSON } from '@wakeline/models';
import { abortable } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import { runProgram } from '../skills/program.js';
import { RunFailure, type SkillContext } from '../skills/skill.js';
import type { Resolved } from '../skills/skills.js';
import type { Prompt } from './model.js';
import type { Attempt } from './progress.js';
import { watchReads } from './reads.js';
import type { Scope, Scopes, Work } from './work.js';

/** A value, and the same with names in the place of memories. */
export type Both<Value> = Record<keyof Scopes, Value>;

export interface Invocation {
  step: string;
  attempt: number;
  /** Tells a hook's model calls and idempotency key from its step's. */
  hook?: 'before' | 'after';
  note: string | undefined;
  signal: AbortSignal;
}

export function renderBoth<Value>(scopes: Scopes, fill: (scope: Scope, which: keyof Scopes) => Value): Both<Value> {
  try {
    const real = fill(scopes.real, 'real');
    return { real, recorded: scopes.recorded === scopes.real ? real : fill(scopes.recorded, 'recorded') };
  } catch (error) {
    throw asBadInput(error);
  }
}

/** A step whose `input:` was left blank gives a program or a prompt no input, and not the word "null". */
export function inputOf({ input }: Step, skill: Resolved | undefined, scope: Scope): unknown {
  return input === null && !skill?.run ? undefined : render(input, scope);
}

function asBadInput(error: unknown): unknown {
  return error instanceof WakelineError ? new RunFailure('bad_input', error.message) : error;
}

export function contextOf(
  work: Work,
  scopes: Scopes,
  invocation: Invocation,
  secrets?: string[],
): SkillContext & { askBoth: (prompts: Both<Prompt>, schema?: JSONSchema7) => Promise<string> } {
  const { step, attempt, hook, note, signal } = invocation;
  const { run, goal, working, memories } = scopes.real;
  const { steps } = work.progress;
  const context = withoutLiterals(scopes.real.context) as SkillContext['context'];
  const name = hook ? `${step}:${hook}:${attempt}` : step;
  const asked = new Map<string, number>();
  // By its words, so that calls which a skill makes side by side need not begin in the same order after a crash.
  const askBoth = (prompts: Both<Prompt>, schema?: JSONSchema7): Promise<string> => {
    const digest = sha256(JSON.stringify(prompts.recorded)).slice(0, 12);
    asked.set(digest, (asked.get(digest) ?? 0) + 1);
    const key = `${hook ?? 'step'}:${step}:${attempt}:${digest}:${asked.get(digest)}`;
    return work.model.ask({ key, purpose: 'step', step, schema, ...prompts }, signal);
  };
  return {
    ...{ run, goal, context, steps, working, memories, step, attempt, note, signal, askBoth },
    idempotencyKey: `${work.progress.start.id}:${name}`,
    secrets: work.secrets.pick(secrets),
    ask: (prompt, { system } = {}) => askBoth({ real: { prompt, system }, recorded: { prompt, system } }),
  };
}

/** Runs a function, a program or a prompt, and gives its output as the log will have it. */
export async function invoke(
  work: Work,
  scopes: Scopes,
  name: string,
  input: Both<unknown>,
  invocation: Invocation,
): Promise<Pick<Attempt, 'output' | 'isJson' | 'reads'>> {
  const skill = work.skills.get(name);
  if (!skill) throw new RunFailure('missing', `This worker lacks the skill ${name}`);
  const { askBoth, ...context } = contextOf(work, scopes, invocation, skill.secrets);
  let value: unknown;
  await work.journal.confirm(context.signal);
  let reads: Attempt['reads'];
  if (skill.run) {
    const watched = watchReads(context);
    value = await abortable(Promise.resolve(skill.run(withoutLiterals(input.real), watched.context)), context.signal);
    reads = watched.reads();
  } else if (skill.command)
    value = await runProgram(skill, { ...scopes.real, input: input.real }, context, work.secrets).catch(
      (error: unknown) => {
        throw asBadInput(error);
      },
    );
  else {
    const prompts = renderBoth(scopes, (scope, which) => promptOf(skill, { ...scope, input: input[which] }));
    value = await askBoth(prompts, skill.output === 'json' ? ANY_JSON : undefined);
  }
  return { ...outputFrom(value, skill, work), reads };
}

function outputFrom(value: unknown, skill: Resolved, work: Work): Pick<Attempt, 'output' | 'isJson'> {
  if (typeof value === 'string' && skill.output !== 'json') return { output: bounded(work.secrets.redact(value)) };
  const text = typeof value === 'string' ? storedJson(parsed(value, skill), work, asJson) : storedJson(value, work);
  return text === undefined ? {} : { output: bounded(text), isJson: true };
}

function storedJson(value: unknown, { secrets }: Work, write?: typeof asJson): string | undefined {
  try {
    if (nestsDeeperThan(value, LIMITS.nesting)) throw new Error(`it nests more than ${LIMITS.nesting} levels deep`);
    return secrets.redactJson(value, write);
  } catch (error) {
    throw new RunFailure('bad_output', `Its output can't be kept as JSON: ${messageOf(error)}`);
  }
}

/** An input that the prompt doesn't refer to follows it. */
function promptOf({ prompt = '', system }: Resolved, scope: Scope): Prompt {
  const placed = scope.input === undefined || referencesIn([prompt, system]).some(({ path }) => path[0] === 'input');
  return {
    system: system && renderText(system, scope),
    prompt: renderText(prompt, scope) + (placed ? '' : `\n\n${asText(scope.input)}`),
  };
}

function parsed(text: string, { prompt }: Resolved): unknown {
  try {
    return prompt ? jsonIn(text, parseOutput) : parseOutput(text.trim());
  } catch (error) {
    if (prompt) throw new RunFailure('skill_failed', `Its output is not JSON: ${messageOf(error)}`, text);
    // The parser quotes the text, which may cut a secret in half.
    const where = /position \d+/.exec(messageOf(error))?.[0];
    throw new RunFailure('skill_failed', `Its output is not JSON${where ? `, at ${where}` : ''}`, text);
  }
}

function bounded(output: string): string {
  if (Buffer.byteLength(output) <= VALUE_BYTES) return output;
  throw new RunFailure('too_large', `Its output is over ${VALUE_BYTES >> 20} MiB; have it write to a file`);
}
