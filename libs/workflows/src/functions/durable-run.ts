import { AsyncLocalStorage } from 'node:async_hooks';
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { durationMsOf, messageOf, ProxyProvider } from '@wakeline/domain';
import { quote, shorten, StepName, toValidName, validate, type Duration } from '@wakeline/domain';
import type { CallOpener } from '@wakeline/models';
import { z } from 'zod';
import { durableModel, durableTools, type AiSteps } from './ai-sdk.js';
import type { Execution } from '../engine/execution.js';
import type { RunReporting } from '../engine/failures.js';
import type { RecordedResult } from '../engine/run-history.js';
import type { WaitRequest } from '../engine/waits.js';
import { ProxiedSteps } from '../proxy/proxied-steps.js';
import type { ProxyAccess, RelaySession } from '../proxy/proxy-relay.js';
import { ApprovalSettings, ChildSettings, ChildWorkflow, SignalOptions, StepPolicy, Work } from './arguments.js';
import type { Compensations } from './compensations.js';
import { defineFunctionStep, type FunctionStep } from './function-step.js';
import type { LocatedModel } from './metered-model.js';
import { fromStoredJson, workflowValueJsonOf } from './stored-json.js';
import { StepError } from './workflow.js';
import type {
  ApprovalOptions,
  ChildOptions,
  StepContext,
  StepOptions,
  Stored,
  Workflow,
  WorkflowRun,
} from './workflow.js';

/** An SDK retries a provider's errors itself, so these retries are only for a proxy that can't be reached. */
const PROXIED_STEP_OPTIONS = { retries: 4, backoff: '1s', timeout: '1h' };

/** Inside a step's work, this has the step's run, its name, and a name for the attempt. */
const runningStep = new AsyncLocalStorage<{ run: WorkflowRun; name: string; attempt: string }>();

/** What a worker gives the run of a workflow. */
export interface WorkflowContext extends RunReporting {
  choosePoolModel: () => Promise<LocatedModel>;
  opener: CallOpener;
  /** A test of a workflow has no proxy. */
  relay?: RelaySession;
}

/** The `run` that a workflow's code is given. It checks names and options, and turns recorded results into values. */
export class DurableRun implements WorkflowRun {
  readonly id: string;
  readonly scheduledAt: string | null;
  private readonly usedNames = new Set<string>();
  /** How often each name that may come again has come. */
  private readonly repeatCounts = new Map<string, number>();
  private readonly awaitedSignals = new Set<string>();
  /** The attempts at steps that are under way, apart from the steps that `run.proxy()` makes. */
  private readonly runningAttempts = new Set<string>();
  private proxiedSteps: ProxiedSteps | undefined;

  constructor(
    private readonly context: WorkflowContext,
    private readonly execution: Execution,
    private readonly compensations: Compensations,
  ) {
    this.id = execution.journal.summary.id;
    this.scheduledAt = execution.journal.summary.scheduledAt;
  }

  step<Result>(
    name: string,
    work: (context: StepContext) => Result | Promise<Result>,
    options: StepOptions<Stored<Result>> = {},
  ): Promise<Stored<Result>> {
    return asStep(name, () => {
      this.checkedName(name);
      validate(Work, work, "The step's work");
      return this.runStep(name, 'function', (context) => work(context), options);
    });
  }

  sleep(name: string, duration: Duration): Promise<void> {
    return asStep(name, () => this.wait({ step: this.checkedName(name), kind: 'sleep', duration }));
  }

  signal<Value>(name: string, options: { timeout?: Duration | undefined } = {}): Promise<Value> {
    return asStep(name, async () => {
      const { timeout } = validate(SignalOptions, options, 'options');
      // The loser of a race stays open. It would take the next signal, and no code would ever see that signal.
      if (this.awaitedSignals.has(this.checkedName(name))) {
        const advice = "Await the earlier call's promise again, or use the option timeout in place of a race";
        throw new StepError(name, 'duplicate_name', `The run waits for the signal ${quote(name)} already. ${advice}`);
      }

      this.awaitedSignals.add(name);
      try {
        return await this.wait({ step: this.numbered(name), kind: 'signal', signal: name, duration: timeout });
      } finally {
        this.awaitedSignals.delete(name);
      }
    });
  }

  approval<Answer = void>(name: string, options: ApprovalOptions<Answer>): Promise<Answer> {
    return asStep(name, async () => {
      validate(ApprovalSettings, options, 'options');
      const { question, schema, approvers, timeout } = options;
      const answer = await this.wait({
        step: this.checkedName(name),
        kind: 'approval',
        question: shorten(this.context.secrets.redact(question)),
        schema: schema && JSON.stringify(z.toJSONSchema(schema, { io: 'input' })),
        approvers,
        duration: timeout,
      });
      // A JSON Schema can't express the schema's own refinements and transformations.
      return schema ? validate(schema, answer, 'The answer') : undefined;
    });
  }

  child<Input, Output>(
    name: string,
    child: Workflow<Input, Output>,
    input: Input,
    options: ChildOptions = {},
  ): Promise<Stored<Output>> {
    return asStep(name, () => {
      validate(ChildWorkflow, child, 'The child');
      const { throttle } = validate(ChildSettings, options, 'options');
      const json = workflowValueJsonOf(input, 'Its input', this.context.secrets);
      return this.wait({ step: this.checkedName(name), kind: 'child', workflow: child.name, input: json, throttle });
    });
  }

  model(model?: LanguageModelV3): LanguageModelV3 {
    return durableModel(this.aiSteps(), model ?? this.context.choosePoolModel);
  }

  tools<Tools extends Record<string, object>>(tools: Tools): Tools {
    return durableTools(this.aiSteps(), tools);
  }

  proxy(provider: ProxyProvider): ProxyAccess {
    const { relay: session, secrets } = this.context;
    if (!session) throw new Error('run.proxy() needs a running Wakeline, which a WorkflowTest does not have');

    this.proxiedSteps ??= new ProxiedSteps({
      execution: this.execution,
      secrets,
      session,
      runningAttempts: this.runningAttempts,
      run: (name, work) => asStep(name, () => this.runStep(name, 'proxy', work, PROXIED_STEP_OPTIONS)),
    });
    const outer = runningStep.getStore();
    const handler = this.proxiedSteps.handlerFor(outer?.run === this ? outer.attempt : undefined);
    return session.admit(validate(ProxyProvider, provider, 'The provider'), handler);
  }

  private aiSteps(): AiSteps {
    return {
      opener: this.context.opener,
      run: (name, skill, work, options) => asStep(name, () => this.runStep(this.numbered(name), skill, work, options)),
    };
  }

  private async runStep(
    name: string,
    skill: FunctionStep['skill'],
    work: FunctionStep['work'],
    options: object,
  ): Promise<unknown> {
    const { results, steps, journal } = this.execution;
    const { retries, backoff, timeout, compensate } = validate(StepPolicy, options, 'options');
    const timing = { backoffMs: durationMsOf(backoff), timeoutMs: durationMsOf(timeout) };
    const isProxied = skill === 'proxy';
    const markedWork = isProxied ? work : this.markAsRunning(name, work);
    const isNested = isProxied && this.runningAttempts.size > 0;
    const step = {
      name,
      index: this.usedNames.size,
      skill,
      work: markedWork,
      isNested,
      retries,
      compensate,
      ...timing,
    };
    this.useName(name, 'step');
    this.compensations.register(step);

    // The result comes through the queue, whether it is recorded already or not.
    const result = results.request(name, journal.history.stepResults.get(name));
    steps.run(defineFunctionStep(this.context, step)).catch((cause: unknown) => this.failRun(name, cause));
    return valueOf(await result);
  }

  private markAsRunning(name: string, work: FunctionStep['work']): FunctionStep['work'] {
    return async (context, countTokens) => {
      const attempt = `${name}@${context.attempt}`;
      this.runningAttempts.add(attempt);
      try {
        return await runningStep.run({ run: this, name, attempt }, work, context, countTokens);
      } finally {
        this.runningAttempts.delete(attempt);
      }
    };
  }

  private async wait(request: WaitRequest): Promise<unknown> {
    this.useName(request.step, request.kind);
    const waiting = this.execution.waits.begin(request);
    return valueOf(await waiting.catch((cause: unknown) => this.failRun(request.step, cause)));
  }

  /**
   * Such an error is not in the history, so a replay might not meet it. The workflow's code must therefore never see
   * it.
   */
  private failRun(step: string, cause: unknown): Promise<never> {
    this.execution.end({ cause, step });
    return new Promise(() => undefined);
  }

  /** A replay skips the work of a finished step, and so would skip any call that this work has made. */
  private checkedName(name: string): string {
    const outer = runningStep.getStore();
    if (outer?.run === this) {
      throw new Error(
        `${quote(String(name))} is called inside the step ${quote(outer.name)}; move it out of that step`,
      );
    }
    return validate(StepName, name, `The name ${quote(String(name))}`);
  }

  private useName(name: string, kind: RecordedResult['kind']): void {
    if (this.usedNames.has(name)) {
      const advice = 'In a loop, put the index or an id into the name';
      throw new StepError(name, 'duplicate_name', `The name ${quote(name)} is used twice in this run. ${advice}`);
    }
    this.usedNames.add(name);
    if (this.execution.isReleased) this.warnOfLateCall(name);

    const recordedKind = this.context.journal.history.kindOf(name) ?? kind;
    if (recordedKind !== kind) {
      const message = `This run has recorded ${quote(name)} as a ${recordedKind}, so the ${kind} needs another name`;
      throw new StepError(name, 'duplicate_name', message);
    }
  }

  private warnOfLateCall(step: string): void {
    const message = 'a workflow was suspended while it awaited something outside a step; put that work into a step';
    this.context.logger.warn({ run: this.id, step }, message);
  }

  /** The name itself the first time, and then `name#2`, `name#3` and so on. */
  private numbered(name: string): string {
    const count = (this.repeatCounts.get(name) ?? 0) + 1;
    this.repeatCounts.set(name, count);
    return count === 1 ? name : `${name}#${count}`;
  }
}

function valueOf({ name, output, error }: RecordedResult): unknown {
  if (error) throw new StepError(name, error.reason, error.message);
  return fromStoredJson(output);
}

/**
 * Gives every failure of a step its name. The failure also counts as handled, because a workflow may begin a step now
 * and await it later, or never.
 */
function asStep<Value>(name: string, begin: () => Promise<unknown>): Promise<Value> {
  async function beginAndNameErrors(): Promise<Value> {
    try {
      return (await begin()) as Value;
    } catch (error) {
      throw error instanceof StepError
        ? error
        : new StepError(toValidName(String(name)), 'bad_input', messageOf(error));
    }
  }

  const result = beginAndNameErrors();
  result.catch(() => undefined);
  return result;
}
