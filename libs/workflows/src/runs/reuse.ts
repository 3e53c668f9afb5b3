import { asJson, asStdin, idOf, renderArguments, renderText, WakelineError, type Step } from '@wakeline/domain';
import { sha256 } from '@wakeline/worker';
import type { Resolved } from '../skills/skills.js';
import { inputOf } from './invoke.js';
import { bringIn } from './memories.js';
import type { Attempt, Progress } from './progress.js';
import type { Scope, Scopes, Work } from './work.js';

type Reads = Attempt['reads'];
type Reused = Pick<Attempt, 'output' | 'isJson' | 'fingerprint' | 'reads'>;

/** Decides which steps a run copies from the run that it repeats, which is called its source. */
export class Reuse {
  /** How many of the plan's first steps may be copied. */
  private coveredSteps: number;
  private sourceScopes: Promise<Scopes> | undefined;

  constructor(
    private readonly work: Work,
    private readonly scopes: Scopes,
    private readonly source: Progress | undefined,
  ) {
    const { progress } = work;
    const hasRunAgain = [...progress.ended].some(([id, { status }]) => status !== 'reused' && this.succeeded(id));
    this.coveredSteps = source && !hasRunAgain ? progress.reusable : 0;
  }

  mayCover(index: number): boolean {
    return index < this.coveredSteps;
  }

  /**
   * The source's output of a step, if the step would be given the same again. Once a step is given anything else, every
   * later step runs too, since it may depend on that step through files or other effects.
   */
  async resultFor(step: Step, index: number): Promise<Reused | undefined> {
    const { source } = this;
    if (!source || !this.mayCover(index) || !this.succeeded(step.id)) return undefined;
    const before = await this.givenBefore(step, source);
    if (before.fingerprint !== undefined && before.fingerprint === this.fingerprint(step, before.reads)) {
      const output = source.spelledSteps[step.id]?.output;
      return typeof output === 'string' ? { ...before, output } : { ...before, output: asJson(output), isJson: true };
    }
    this.coveredSteps = 0;
    const { approved, last } = this.work.progress.current;
    const hasEarlierWorkerWarned = approved === true || last !== undefined;
    if (hasEarlierWorkerWarned) return undefined;
    const why = `its skill, input or arguments differ from those in ${idOf(source.start)}`;
    await this.work.journal.write('warn', { message: `Step ${step.id} and those after it run again: ${why}` });
    return undefined;
  }

  /** A hash of all that a step is given in this run. */
  fingerprint(step: Step, reads: Reads): string | undefined {
    const { skills, progress } = this.work;
    return fingerprintOf(step, skills.get(step.skill), this.scopes.recorded, progress, reads);
  }

  private succeeded(step: string): boolean {
    return this.source?.steps[step]?.status === 'succeeded';
  }

  /** A stored attempt may have no fingerprint. It is then worked out from the source's own blueprint and values. */
  private async givenBefore(step: Step, source: Progress): Promise<Pick<Attempt, 'fingerprint' | 'reads'>> {
    const ended = source.ended.get(step.id);
    if (ended?.fingerprint) return { fingerprint: ended.fingerprint, reads: ended.reads };
    const then = source.plan.find(({ id }) => id === step.id) ?? step;
    const skill = { ...this.work.skills.get(then.skill), ...source.blueprint.skills?.[then.skill] };
    const reads: Reads = skill.run ? ['goal', 'context'] : undefined;
    this.sourceScopes ??= bringIn(this.work, source);
    const { recorded } = await this.sourceScopes;
    return { fingerprint: fingerprintOf(then, skill, recorded, source, reads), reads };
  }
}

/** A hash of all that a step is given. It is undefined if a reference has no value. The step's attempt then says which. */
function fingerprintOf(
  step: Step,
  skill: Resolved | undefined,
  scope: Scope,
  progress: Progress,
  reads: Reads = [],
): string | undefined {
  const { run, command = [], cwd = '', env = {}, prompt = '', system = '', output = 'text' } = skill ?? {};
  const results = progress.resultsHash;
  const readable = {
    goal: scope.goal,
    context: scope.context,
    steps: results,
    working: [results, progress.loaded?.inherits],
  };
  try {
    const input = inputOf(step, skill, scope);
    const own = { ...scope, input };
    const variables = Object.keys(env).sort();
    const given = {
      skill: step.skill,
      output,
      input: run ? input : asStdin(input),
      arguments: command.flatMap((word) => renderArguments(word, own)),
      texts: [cwd, prompt, system].map((text) => renderText(text, own)),
      env: variables.map((name) => [name, renderText(env[name] ?? '', own)]),
      read: reads.map((field) => readable[field]),
    };
    return sha256(asJson(given));
  } catch (error) {
    if (error instanceof WakelineError) return undefined;
    throw error;
  }
}
