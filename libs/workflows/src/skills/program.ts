import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { asStdin, messageOf, quote, referencesIn, renderArguments, renderText, VALUE_BYTES } from '@wakeline/domain';
import type { LocalSkill, TemplateScope } from '@wakeline/domain';
import { describeExit, Program, Tail } from '@wakeline/process';
import { abortable } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import { RunFailure, type SkillContext } from './skill.js';

const GRACE_MS = 2000;
/** More than is kept, so that a secret is found whole before the text is cut. */
const STDERR_BYTES = 32 * 1024;
const STDERR_CHARS = 2048;

/** What keeps a program from being started, as far as that is known before its references have values. */
export function lackOf({ command: [program = ''] = [], cwd = '.', env }: LocalSkill, path = ''): string | undefined {
  if (referencesIn([cwd, env?.PATH]).length > 0) return undefined;
  if (!isFolder(cwd)) return `the folder ${quote(cwd)}`;
  const folders = program.includes('/') ? ['.'] : (env?.PATH ?? (path || '/usr/bin:/bin')).split(delimiter);
  return folders.some((folder) => isProgram(resolve(cwd, folder, program)))
    ? undefined
    : `the program ${quote(program)}`;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return !isFolder(path);
  } catch {
    return false;
  }
}

/** A reference fills one argument, or one for each item of a list. It can't make an option unless the skill allows that. */
function argumentsOf({ command = [], allowOptions }: LocalSkill, scope: TemplateScope): string[] {
  return command.flatMap((template, at) => {
    const values = renderArguments(template, scope);
    const open = template.startsWith('${{') && !allowOptions && !command.slice(0, at).includes('--');
    if (open && values.some((value) => value.startsWith('-'))) {
      const advice = 'put "--" before it, or give the skill allowOptions';
      throw new RunFailure(
        'bad_input',
        `${referencesIn(template)[0]?.written} begins with "-", and would be read as an option; ${advice}`,
      );
    }
    return values;
  });
}

/** Gives what the program wrote to stdout. The step's input is its stdin. */
export async function runProgram(
  skill: LocalSkill,
  scope: TemplateScope,
  { signal, run, step, attempt, idempotencyKey, note }: SkillContext,
  secrets: Secrets,
): Promise<string> {
  const argv = argumentsOf(skill, scope);
  const cwd = renderText(skill.cwd ?? '.', scope);
  if (!isFolder(cwd)) throw new RunFailure('skill_failed', `There is no folder ${quote(skill.cwd ?? cwd)}`);
  const own = Object.entries(skill.env ?? {}).map(([name, value]) => [name, renderText(value, scope)] as const);
  const ownEnv = {
    ...Object.fromEntries(own),
    ...{ WAKELINE_RUN_ID: run.id, WAKELINE_STEP: step, WAKELINE_ATTEMPT: String(attempt), WAKELINE_NOTE: note },
    WAKELINE_IDEMPOTENCY_KEY: idempotencyKey,
  };
  const stdout: Buffer[] = [];
  const stderr = new Tail(STDERR_BYTES);
  let bytes = 0;
  let flooded = (): void => undefined;
  const flood = new Promise<undefined>((resolve) => (flooded = () => resolve(undefined)));
  const program = await Program.start(argv, {
    cwd,
    env: secrets.environment(skill.secrets),
    ownEnv,
    stdin: asStdin(scope.input),
    onStdout: (chunk) => ((bytes += chunk.length) > VALUE_BYTES ? flooded() : void stdout.push(chunk)),
    onStderr: (chunk) => stderr.add(chunk),
  }).catch((error: NodeJS.ErrnoException) => {
    const why = error.code === 'ERR_INVALID_ARG_VALUE' ? 'an argument or a variable holds a NUL' : messageOf(error);
    throw new RunFailure('skill_failed', `${argv[0]} could not be started: ${why}`);
  });
  const ended = await abortable(Promise.race([program.exited, flood]), signal).catch(() => undefined);
  const exit = ended ?? (await program.stop(GRACE_MS));
  if (bytes > VALUE_BYTES)
    throw new RunFailure('too_large', `${argv[0]} wrote more than ${VALUE_BYTES >> 20} MiB; have it write to a file`);
  const output = Buffer.concat(stdout).toString();
  if (ended?.code === 0) return output;
  const said = secrets.redact(stderr.text()).trim().slice(-STDERR_CHARS);
  throw new RunFailure('skill_failed', `${argv[0]}: ${describeExit({ ...exit, stderr: said })}`, output);
}
