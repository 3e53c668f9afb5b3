// The public types of a workflow, and `workflow()`, which declares one.
import type { LanguageModelV3 } from '@ai-sdk/provider';
import { Id, validate, type Duration, type ProxyProvider, type ThrottleRule } from '@wakeline/domain';
import type { z } from 'zod';

/** A value as it is after a trip through JSON. For example, a `Date` has become a string. */
export type Stored<T> = T extends { toJSON(): infer Json }
  ? Json
  : T extends object
    ? { [Key in keyof T]: Stored<T[Key]> }
    : T;

/** A function with a name, which a worker runs durably. {@link workflow} creates one. */
export interface Workflow<Input = never, Output = unknown> {
  readonly name: string;
  readonly run: (run: WorkflowRun, input: Input) => Promise<Output>;
}

/**
 * Declares a workflow: an async function that survives crashes and deployments. After an interruption the function is
 * called again from its first line, and each step that has finished returns its recorded result. So do all input and
 * output inside steps, and read the clock and random numbers only there.
 *
 * @example
 * const welcome = workflow('welcome', async (run, { email }: { email: string }) => {
 *   await run.step('greet', () => mail.send(email, 'Welcome!'), { retries: 3 });
 *   await run.sleep('settle-in', '3d');
 *   await run.step('ask', () => mail.send(email, 'How is it going?'));
 * });
 * new Worker({ workflows: [welcome] });
 */
export function workflow<Input = unknown, Output = unknown>(
  name: string,
  run: Workflow<Input, Output>['run'],
): Workflow<Input, Output> {
  return { name: validate(Id, name, "A workflow's name"), run };
}

/** What a step's function is given. */
export interface StepContext {
  /** Aborts when the step times out, when the run is over, and when the worker loses the run. */
  signal: AbortSignal;
  /** The same in every attempt at this step, on any worker. Pass it to a service that must not act twice. */
  idempotencyKey: string;
  /** The attempt's number, from 1. */
  attempt: number;
}

/** How a step is retried, timed and undone. */
export interface StepOptions<Result = unknown> {
  /** How many more attempts follow a failure. None by default. */
  retries?: number | undefined;
  /** The wait before the first retry, which then doubles up to a minute. 500 ms by default. */
  backoff?: Duration | undefined;
  /** The time limit of each attempt. 10 minutes by default. */
  timeout?: Duration | undefined;
  /** Undoes the step if the run later fails or is cancelled. Compensations run in reverse order. */
  compensate?: ((result: Result, context: StepContext) => unknown) | undefined;
}

/** What a person is asked. */
export interface ApprovalOptions<Answer> {
  question: string;
  /** The zod schema of the answer. Without it, the person only approves or rejects. */
  schema?: z.ZodType<Answer> | undefined;
  /** The owners of the tokens that may answer. By default any operator may. */
  approvers?: string[] | undefined;
  timeout?: Duration | undefined;
}

/** How a child is run. */
export interface ChildOptions {
  /**
   * Limits all runs with one key, whichever run has started them. A child that must wait for its turn holds no worker.
   *
   * @example
   * await run.child(`page-${id}`, fetchPage, { id }, { throttle: { key: 'crm', concurrency: 5, rate: 100, per: '1m' } });
   */
  throttle?: ThrottleRule | undefined;
}

/**
 * A workflow's first argument. Each method that takes a name records its result under that name, and a name can be used
 * only once in a run. A method that fails throws a {@link StepError}.
 */
export interface WorkflowRun {
  /** The run's id. */
  readonly id: string;
  /** The time that a schedule started the run for, or null. */
  readonly scheduledAt: string | null;

  /**
   * Runs a function, and records its result as JSON. A step that has finished never runs again.
   *
   * @example
   * const booking = await run.step('book', () => hotel.book(room), { compensate: ({ id }) => hotel.cancel(id) });
   */
  step<Result>(
    name: string,
    work: (context: StepContext) => Result | Promise<Result>,
    options?: StepOptions<Stored<Result>>,
  ): Promise<Stored<Result>>;

  /** Waits for a length of time, such as `90s` or `3d`. A run that only waits holds no worker. */
  sleep(name: string, duration: Duration): Promise<void>;

  /**
   * Waits for a signal, and returns its value. A signal that came earlier was kept, and is returned at once. Unlike
   * other names, a signal's name may be used again once its wait has ended, to wait for the next such signal.
   */
  signal<Value = unknown>(name: string, options?: { timeout?: Duration | undefined }): Promise<Value>;

  /**
   * Waits for a person, and returns the answer. It throws if the person rejects, or if time runs out.
   *
   * @example
   * const label = await run.approval('label', { question: 'Which is it?', schema: z.enum(['bug', 'spam']) });
   */
  approval<Answer = void>(name: string, options: ApprovalOptions<Answer>): Promise<Answer>;

  /** Runs another workflow as a run of its own, in the same pool, and returns its output. */
  child<Input, Output>(
    name: string,
    child: Workflow<Input, Output>,
    input: Input,
    options?: ChildOptions,
  ): Promise<Stored<Output>>;

  /**
   * Wraps a model of the AI SDK so that each call is a step. With no argument, it uses the model that the pool's
   * settings name.
   *
   * @example
   * const { text } = await generateText({ model: run.model(), tools: run.tools(tools), prompt });
   */
  model(model?: LanguageModelV3): LanguageModelV3;

  /** Wraps tools of the AI SDK so that each call of a tool is a step. */
  tools<Tools extends Record<string, object>>(tools: Tools): Tools;

  /**
   * Returns an address and a key for any SDK of a provider, in this process or in a program on this machine. Each of the
   * SDK's requests is a step that goes through the model proxy. After a takeover, the same request gets the recorded
   * answer. Unlike the other methods, this one may be called inside a step.
   *
   * @example
   * const openai = new OpenAI(run.proxy('openai'));
   */
  proxy(provider: ProxyProvider): { baseURL: string; apiKey: string };
}

/**
 * What a workflow catches when a step has failed for good, or when a wait has failed. It is the same on every worker,
 * so it has the message of the original error, and not the error itself.
 */
export class StepError extends Error {
  override readonly name = 'StepError';

  constructor(
    /** The name of the step or the wait. */
    readonly step: string,
    /** The type of failure, such as `step_failed`, `timeout`, `rejected` or `child_failed`. */
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}
