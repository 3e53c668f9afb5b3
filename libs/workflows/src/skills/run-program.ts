import {
  toStdinText,
  messageOf,
  quote,
  referencesIn,
  renderArguments,
  renderText,
  MAX_STEP_VALUE_BYTES,
} from '@wakeline/domain';
import type { LocalSkill, TemplateScope } from '@wakeline/domain';
import { describeExit, Program, Tail } from '@wakeline/process';
import { abortable } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import { formatMiB } from '../format-mib.js';
import { isFolder } from './find-missing-program.js';
import { RunFailure } from '../engine/run-failure.js';
import type { SkillContext } from './skill.js';

/** The time between SIGTERM and SIGKILL, when a program must be stopped. */
const STOP_GRACE_MS = 2000;
const MAX_STDERR_CHARS_IN_ERROR = 2048;
/**
 * More of stderr is buffered than an error shows, so that a secret is found whole and redacted before the text is cut.
 */
const STDERR_BUFFER_BYTES = 32 * 1024;

/**
 * Runs a skill that is a program, with no shell, and returns its stdout. `scope` has the values of the `${{ … }}`
 * references in the skill's command line, folder and variables. The step's input, `scope.input`, is the program's
 * stdin.
 *
 * It throws a `RunFailure` unless the program exits with 0. The program is stopped if the context's signal aborts.
 */
export async function runProgram(
  skill: LocalSkill,
  scope: TemplateScope,
  context: SkillContext,
  secrets: Secrets,
): Promise<string> {
  const argv = buildArguments(skill, scope);
  const cwd = renderText(skill.cwd ?? '.', scope);
  if (!isFolder(cwd)) throw new RunFailure('skill_failed', `There is no folder ${quote(skill.cwd ?? cwd)}`);
  const ownEnv = buildOwnEnvironment(skill, scope, context);

  const stdout = new LimitedOutput();
  const stderr = new Tail(STDERR_BUFFER_BYTES);
  const program = await Program.start(argv, {
    cwd,
    // This is the worker's environment, without Wakeline's settings and with only the secrets that the skill names.
    env: secrets.programEnvironment(skill.secrets),
    ownEnv,
    stdin: toStdinText(scope.input),
    onStdout: (chunk) => stdout.add(chunk),
    onStderr: (chunk) => stderr.add(chunk),
  }).catch((error: NodeJS.ErrnoException) => {
    const reason = error.code === 'ERR_INVALID_ARG_VALUE' ? 'an argument or a variable holds a NUL' : messageOf(error);
    throw new RunFailure('skill_failed', `${argv[0]} could not be started: ${reason}`);
  });

  // There is no exit of the program's own if the signal aborts first, or if stdout overflows first.
  const exitOrOverflow = Promise.race([program.exited, stdout.overflowed]);
  const ownExit = await abortable(exitOrOverflow, context.signal).catch(() => undefined);
  const exit = ownExit ?? (await program.stop(STOP_GRACE_MS));

  if (stdout.hasOverflowed) {
    throw new RunFailure(
      'too_large',
      `${argv[0]} wrote more than ${formatMiB(MAX_STEP_VALUE_BYTES)}; have it write to a file`,
    );
  }
  if (ownExit?.code === 0) return stdout.text();

  const stderrTail = secrets.redact(stderr.text()).trim().slice(-MAX_STDERR_CHARS_IN_ERROR);
  throw new RunFailure('skill_failed', `${argv[0]}: ${describeExit({ ...exit, stderr: stderrTail })}`, stdout.text());
}

/**
 * A reference fills one argument, or one argument for each item of a list. Its value may come from a model or from
 * whoever started the run, so the value must not become an option, unless the skill allows that.
 */
function buildArguments({ command = [], allowOptions }: LocalSkill, scope: TemplateScope): string[] {
  return command.flatMap((template, index) => {
    const values = renderArguments(template, scope);

    const isAfterEndOfOptions = command.slice(0, index).includes('--');
    const mustNotBeOption = template.startsWith('${{') && !allowOptions && !isAfterEndOfOptions;
    if (mustNotBeOption && values.some((value) => value.startsWith('-'))) {
      const reference = referencesIn(template)[0]?.written;
      const advice = 'put "--" before it, or give the skill allowOptions';
      throw new RunFailure('bad_input', `${reference} begins with "-", and would be read as an option; ${advice}`);
    }
    return values;
  });
}

/** The variables that the program gets on top of those that it inherits from the worker. */
function buildOwnEnvironment(
  { env = {} }: LocalSkill,
  scope: TemplateScope,
  { run, step, attempt, note, idempotencyKey }: SkillContext,
): Record<string, string | undefined> {
  const skillVariables = Object.entries(env).map(([name, template]) => [name, renderText(template, scope)] as const);
  return {
    ...Object.fromEntries(skillVariables),
    WAKELINE_RUN_ID: run.id,
    WAKELINE_STEP: step,
    WAKELINE_ATTEMPT: String(attempt),
    WAKELINE_NOTE: note,
    WAKELINE_IDEMPOTENCY_KEY: idempotencyKey,
  };
}

/** Collects a program's output, up to the most that a step may return. */
class LimitedOutput {
  /** Resolves as soon as the program has written more than the limit. */
  readonly overflowed: Promise<undefined>;
  private resolveOverflowed = (): void => undefined;
  private readonly chunks: Buffer[] = [];
  private byteCount = 0;

  constructor() {
    this.overflowed = new Promise((resolve) => {
      this.resolveOverflowed = () => resolve(undefined);
    });
  }

  get hasOverflowed(): boolean {
    return this.byteCount > MAX_STEP_VALUE_BYTES;
  }

  add(chunk: Buffer): void {
    this.byteCount += chunk.length;
    if (this.hasOverflowed) this.resolveOverflowed();
    else this.chunks.push(chunk);
  }

  text(): string {
    return Buffer.concat(this.chunks).toString();
  }
}
