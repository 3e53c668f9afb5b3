import { SpanStatusCode, trace } from '@opentelemetry/api';
import {
  asJson,
  parseWithLiterals,
  referencesIn,
  render,
  shorten,
  templatesOf,
  VALUE_BYTES,
  withoutLiterals,
  type Failure,
  type Policy,
  type RunData,
  type Step,
} from '@wakeline/domain';
import { abortable, pause } from '@wakeline/sdk';
import { RunFailure, type SkillCall } from '../skills/skill.js';
import { budgetSpent, failureFrom } from './failures.js';
import { contextOf, inputOf, invoke, renderBoth, type Both, type Invocation } from './invoke.js';
import { spelledResultOf, type Attempt } from './progress.js';
import type { Reuse } from './reuse.js';
import { failed, MAX_LOST, workersLost, type Scopes, type Work } from './work.js';

const DEFAULTS = { retries: 0, backoffMs: 500, timeoutMs: 600_000, approval: false, onFailure: 'fail' } as const;
const MAX_BACKOFF_MS = 60_000;
/** A worker keeps a run's outputs in memory. */
const MAX_OUTPUT_CHARS = 8 * VALUE_BYTES;
/** No other attempt would end differently. */
const LASTING = ['bad_input', 'bad_output', 'missing', 'workers_lost'];

type Terms = { [Name in keyof Policy]-?: NonNullable<Policy[Name]> };
type Result = Pick<Attempt, 'input' | 'output' | 'isJson' | 'error' | 'fingerprint' | 'reads'>;

/** Runs the steps from where the log says that they have come to. */
export class Execution {
  constructor(
    private readonly work: Work,
    private readonly scopes: Scopes,
    private readonly reuse: Reuse,
    /** Aborts when the worker is stopping, and should begin nothing more. */
    private readonly draining: AbortSignal,
  ) {}

  /** Says whether the steps are over. If not, the run has been left to a person or to another worker. */
  async run(): Promise<boolean> {
    const { journal, progress } = this.work;
    let isHeld = false;
    for (;;) {
      await this.settle();
      const { stepsDone: index, error } = journal.summary;
      const step = progress.plan[index];
      if (!step || error) return true;
      const terms = this.termsOf(step);
      const reused = await this.reuse.resultFor(step, index);
      const question = reused ? undefined : this.questionAt(step, terms);
      if (question) {
        await journal.write('ask', { step: step.id, ...question });
        return false;
      }
      await this.backOff();
      if (this.draining.aborted) {
        await journal.release('between_steps');
        return false;
      }

      const began = { index, step: step.id, skill: step.skill, attempt: (progress.current.last?.attempt ?? 0) + 1 };
      if (!reused && !journal.summary.attempt) isHeld = (await journal.write('begin', began)).held === true;
      if (isHeld) {
        await journal.release('agent_held');
        return false;
      }
      isHeld = await this.attemptAndReport(step, began, terms, reused);
    }
  }

  /** Says whether the run's agent has been paused or stopped meanwhile. */
  private async attemptAndReport(
    step: Step,
    began: RunData<'began'>,
    terms: Terms,
    reused: Result | undefined,
  ): Promise<boolean> {
    const { journal, progress } = this.work;
    const startedAt = new Date().toISOString();
    const beganMs = performance.now();
    const result = reused ?? (await this.attempt(step, began.attempt, terms));
    const durationMs = Math.round((performance.now() - beganMs) * 100) / 100;
    journal.options.signal.throwIfAborted();

    const status = reused ? 'reused' : result.error ? 'failed' : 'succeeded';
    const { next, backoffMs } = this.after(result.error, terms, durationMs);
    const following = next === 'continue' ? this.stepAt(began.index + 1) : {};
    const report = { ...began, status, next, ...result, startedAt, durationMs, backoffMs, ...following } as const;
    const { held } = await journal.write('attempt', report);
    if (!result.error) this.scopes.real.working[step.id] = progress.steps[step.id]?.output;
    return held === true;
  }

  /** Where nothing comes between two steps, the first one's report also begins the second, which saves a write. */
  private stepAt(index: number): Pick<Attempt, 'nextStep' | 'nextSkill'> {
    const step = this.work.progress.plan[index];
    if (!step) return {};
    const beginsAtOnce = !this.hasHooksAfter && !this.termsOf(step).approval && !this.reuse.mayCover(index);
    return { nextStep: step.id, nextSkill: beginsAtOnce ? step.skill : undefined };
  }

  private get hasHooksAfter(): boolean {
    const { hooks, progress } = this.work;
    return Boolean(hooks.after ?? progress.blueprint.hooks?.after);
  }

  private termsOf(step: Step): Terms {
    const skill = this.work.skills.get(step.skill);
    return { ...DEFAULTS, ...skill, ...step, approval: step.approval || skill?.approval || false };
  }

  private questionAt(
    step: Step,
    { approval }: Terms,
  ): { kind: 'approval' | 'escalation'; message: string } | undefined {
    const { failures, last, approved } = this.work.progress.current;
    if (failures > 0 && last?.next === 'escalate') return { kind: 'escalation', message: last.error?.message ?? '' };
    if (!approval || approved) return undefined;
    if (approval !== true) return { kind: 'approval', message: approval };
    // Whoever approves must see what the skill will be given.
    const given: string[] = [];
    try {
      const { recorded: scope } = this.scopes;
      if (step.input !== undefined) given.push(asJson(render(step.input, scope)));
      for (const { path, written } of referencesIn(templatesOf(this.work.skills.get(step.skill))))
        if (path[0] !== 'input') given.push(`${path.join('.')} ${asJson(render(written, scope))}`);
    } catch {
      // The attempt will say what is wrong with it.
    }
    const input = given.length > 0 ? ` with ${[...new Set(given)].join(', ')}` : '';
    return { kind: 'approval', message: shorten(this.work.secrets.redact(`May it run ${step.skill}${input}?`)) };
  }

  /** After a takeover only the rest of the wait is left. */
  private async backOff(): Promise<void> {
    const { journal, progress } = this.work;
    const { last, lastAt = '' } = progress.current;
    if (!last?.backoffMs) return;
    // The time is Wakeline's, and this machine's clock may differ.
    const waitedMs = Date.parse(journal.summary.updatedAt) - Date.parse(lastAt);
    await abortable(pause(Math.max(0, last.backoffMs - Math.max(0, waitedMs)), this.draining), journal.options.signal);
  }

  private after(error: Failure | undefined, terms: Terms, durationMs: number): Pick<Attempt, 'next' | 'backoffMs'> {
    if (!error) return { next: 'continue' };
    if (error.reason === 'budget_spent') return { next: 'fail' };
    if (error.reason === 'escalated') return { next: 'escalate' };
    const { failures } = this.work.progress.current;
    if (failures >= terms.retries || LASTING.includes(error.reason)) return { next: terms.onFailure };
    const backoffMs = Math.min(terms.backoffMs * 2 ** failures, Math.max(terms.backoffMs, MAX_BACKOFF_MS));
    return { next: 'retry', backoffMs: Math.ceil(Math.max(0, Math.min(backoffMs, this.leftMs() - durationMs))) };
  }

  private leftMs(): number {
    const { budget, usage } = this.work.journal.summary;
    return (budget.timeMs ?? Infinity) - usage.timeMs;
  }

  private attempt(step: Step, attempt: number, { timeoutMs }: Terms): Promise<Result> {
    const { work, scopes } = this;
    const { journal, progress, secrets } = work;
    const { id, budget, usage, lostWorkers } = journal.summary;
    const attributes = { 'wakeline.run': id, 'wakeline.skill': step.skill, 'wakeline.attempt': attempt };
    return trace.getTracer('wakeline').startActiveSpan(`step ${step.id}`, { attributes }, async (span) => {
      let recorded: string | undefined;
      try {
        if (lostWorkers >= MAX_LOST) throw workersLost();
        if (usage.steps >= (budget.steps ?? Infinity)) throw budgetSpent(`${budget.steps} steps`, 'steps');
        const input = renderBoth(scopes, (scope) => inputOf(step, work.skills.get(step.skill), scope));
        const text = input.recorded === undefined ? undefined : secrets.redactJson(input.recorded, asJson);
        if (Buffer.byteLength(text ?? '') > 2 * VALUE_BYTES)
          throw new RunFailure('bad_input', `Its input is over ${VALUE_BYTES >> 19} MiB as JSON`);
        recorded = text;
        const output = await this.within(timeoutMs, this.leftMs(), async (signal) => {
          const invocation = { step: step.id, attempt, note: progress.current.note, signal };
          await this.hook({ ...invocation, hook: 'before' }, step.skill, input, {});
          return invoke(work, scopes, step.skill, input, invocation);
        });
        if (progress.outputChars + (output.output?.length ?? 0) > MAX_OUTPUT_CHARS)
          throw new RunFailure('too_large', `The run's outputs are over ${MAX_OUTPUT_CHARS >> 20} MiB in all`);
        return { input: recorded, ...output, fingerprint: this.reuse.fingerprint(step, output.reads) };
      } catch (cause) {
        const error = failed(work, cause, { step: step.id, attempt });
        span.setAttribute('error.type', error.reason).setStatus({ code: SpanStatusCode.ERROR });
        const output = cause instanceof RunFailure && cause.output ? secrets.redact(cause.output) : undefined;
        return { input: recorded, error, output: progress.outputChars < MAX_OUTPUT_CHARS ? output : undefined };
      } finally {
        span.end();
      }
    });
  }

  /** The work's signal aborts when it ends too, which stops whatever it has left running. */
  private async within<T>(timeoutMs: number, leftMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { summary, options } = this.work.journal;
    const late = (): RunFailure =>
      leftMs <= timeoutMs
        ? budgetSpent(`${summary.budget.timeMs} ms`, 'timeMs')
        : new RunFailure('timeout', `It did not end within ${timeoutMs} ms`);
    if (leftMs <= 0) throw late();
    options.signal.throwIfAborted();
    const ending = new AbortController();
    const lost = (): void => ending.abort(options.signal.reason);
    const timer = setTimeout(() => ending.abort(late()), Math.min(timeoutMs, leftMs));
    options.signal.addEventListener('abort', lost);
    try {
      return await work(ending.signal);
    } catch (error) {
      const reason: unknown = ending.signal.reason;
      if (!(reason instanceof RunFailure)) throw error;
      throw new RunFailure(reason.reason, reason.message, (error as RunFailure | undefined)?.output);
    } finally {
      clearTimeout(timer);
      options.signal.removeEventListener('abort', lost);
      ending.abort('the attempt is over');
    }
  }

  /** Runs the hooks after the last attempt, which a crash may have kept from running. */
  private async settle(): Promise<void> {
    const { journal, progress, secrets } = this.work;
    const { unsettled: last, plan } = progress;
    progress.unsettled = undefined;
    if (!last || last.status === 'reused' || !this.hasHooksAfter) return;
    const { timeoutMs } = this.termsOf(plan[last.index] ?? { id: last.step, skill: last.skill });
    try {
      if (journal.summary.lostWorkers >= MAX_LOST) throw workersLost();
      const input = last.input && parseWithLiterals(last.input);
      await this.within(timeoutMs, Infinity, (signal) => {
        const invocation = { step: last.step, attempt: last.attempt, hook: 'after', note: undefined, signal } as const;
        return this.hook(invocation, last.skill, { real: input, recorded: input }, spelledResultOf(last));
      });
    } catch (error) {
      await journal.write('warn', { message: shorten(`At ${last.step}: ${failureFrom(error, secrets).message}`) });
    }
  }

  private async hook(
    invocation: Required<Invocation>,
    skill: string,
    input: Both<unknown>,
    result: object,
  ): Promise<void> {
    const { work, scopes } = this;
    const { hook, step, attempt, signal } = invocation;
    const [own, named] = [work.hooks[hook], work.progress.blueprint.hooks?.[hook]];
    const call = (which: keyof Scopes): SkillCall => ({ step, skill, attempt, input: input[which], ...result });
    try {
      if (own) {
        await work.journal.confirm(signal);
        const plainCall = withoutLiterals(call('real')) as SkillCall;
        await abortable(Promise.resolve(own(plainCall, contextOf(work, scopes, invocation))), signal);
      }
      if (named) await invoke(work, scopes, named, { real: call('real'), recorded: call('recorded') }, invocation);
    } catch (error) {
      const { reason, message } = failed(work, error, { step, attempt, hook });
      if (reason === 'escalated' || reason === 'budget_spent') throw error;
      throw new RunFailure('hook_failed', `The hook ${hook} it failed: ${message}`);
    }
  }
}
