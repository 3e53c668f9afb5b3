import { messageOf, ORDERS, WakelineError, whyNotMove, whyNotOrder } from '@wakeline/domain';
import type { AgentState, OrderVerb } from '@wakeline/domain';
import { abortable, pause, withDeadline } from '../waiting.js';
import type { AgentOptions, MoveOptions, OperationOptions, Order } from './options.js';
import type { AgentTelemetry } from './telemetry.js';

const HOOK_NAMES = { start: 'onStart', stop: 'onStop', pause: 'onPause', resume: 'onResume' } as const;

/** How long a hook waits for an earlier, aborted hook to return, so that the two don't overlap. */
const EARLIER_HOOK_TIMEOUT_MS = 5000;
const BUSY_POLL_INTERVAL_MS = 10;

export interface StateTransition extends MoveOptions {
  from: AgentState;
  to: AgentState;
}

type TransitionListener = (transition: StateTransition) => unknown;

/**
 * An agent's state in this process, and the running of its hooks between states. An operation is one start, stop, pause
 * or resume. Only one operation is under way at a time, and only a stop may overtake another operation.
 *
 * The state machine knows of no server. An `Attachment` listens to it, and reports its transitions to Wakeline.
 */
export class AgentStateMachine {
  state: AgentState = 'unknown';
  reason: string | null = null;
  startedAt: string | null = null;
  /** If set, `onStart` and `onResume` wait for this. A `Freezer` sets it to hold work back during an outage. */
  waitUntilWorkAllowed: ((signal: AbortSignal) => Promise<void>) | undefined;

  private currentOperation: AbortController | undefined;
  /** Resolves when the latest hook returns or throws. A hook that ignores its signal can outlast its operation. */
  private runningHook: Promise<unknown> | undefined;
  private readonly listeners = new Set<TransitionListener>();
  private readonly transitionsToAnnounce: StateTransition[] = [];

  constructor(
    private readonly options: Pick<AgentOptions, 'id' | (typeof HOOK_NAMES)[OrderVerb]>,
    private readonly telemetry: AgentTelemetry,
  ) {}

  /** Whether an operation is under way. */
  get isBusy(): boolean {
    return this.currentOperation !== undefined;
  }

  get hasPauseHook(): boolean {
    return this.options.onPause !== undefined;
  }

  /** Resolves when no hook is running, not even a hook that was aborted and has yet to return. */
  async waitForHooksToEnd(): Promise<void> {
    while (this.isBusy || this.runningHook) {
      await (this.runningHook ?? pause(BUSY_POLL_INTERVAL_MS));
    }
  }

  /** Returns a function that removes the listener. */
  onTransition(listener: TransitionListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Changes the state without running a hook, and aborts any operation that is under way. */
  setState(to: AgentState, options: MoveOptions): void {
    const problem = whyNotMove(this.options.id, this.state, to);
    if (problem) throw invalidTransition(problem);

    this.replaceOperation(undefined);
    this.transitionTo(to, options);
  }

  /**
   * Runs the verb's hook, and then takes the agent to `goal`, or to `failed` if the hook fails. Everything that decides
   * between concurrent calls happens before the first `await`.
   */
  runOperation(verb: OrderVerb, options: OperationOptions, goal = ORDERS[verb].goal): Promise<void> {
    return this.telemetry.traceOperation(verb, async () => {
      this.checkMayBegin(verb, options.signal);
      const operation = new AbortController();
      this.replaceOperation(operation);
      const { during: stateDuringHook } = ORDERS[verb];
      if (stateDuringHook) this.transitionTo(stateDuringHook, options);

      const hookError = await withDeadline(Infinity, [options.signal, operation.signal], (signal) =>
        this.runHook(verb, signal, options),
      );

      const wasOvertaken = this.currentOperation !== operation;
      if (wasOvertaken) {
        if (this.state === goal) return;
        throw invalidTransition(`${this.options.id} became ${this.state} before it could ${verb}`);
      }

      this.currentOperation = undefined;
      if (hookError) {
        if (verb === 'pause' || verb === 'resume') this.stopLeftoverWork(hookError.message);
        this.transitionTo('failed', { reason: hookError.message });
        throw hookError;
      }
      this.transitionTo(goal, options);
    });
  }

  private checkMayBegin(verb: OrderVerb, signal: AbortSignal | undefined): void {
    const { id } = this.options;
    if (signal?.aborted) {
      throw new WakelineError('timeout', `The call to ${verb} ${id} was aborted`, { cause: signal.reason });
    }

    const problem = whyNotOrder(id, this.state, verb);
    if (problem) throw invalidTransition(problem);
    if (this.isBusy && verb !== 'stop') throw invalidTransition(`${id} is already running a hook`);
  }

  /** Returns an error if the hook fails or is aborted. It never rejects. */
  private async runHook(
    verb: OrderVerb,
    signal: AbortSignal,
    options: OperationOptions,
  ): Promise<WakelineError | undefined> {
    const earlierHook = this.runningHook;
    try {
      if (earlierHook) await waitForEarlierHook(earlierHook, signal);
      const beginsWork = verb === 'start' || verb === 'resume';
      if (beginsWork && this.waitUntilWorkAllowed) await this.waitUntilWorkAllowed(signal);
      signal.throwIfAborted();

      const order = { verb, by: options.by ?? 'local', reason: options.reason };
      await abortable(this.callHook(signal, order), signal);
      return undefined;
    } catch (cause) {
      const hookName = HOOK_NAMES[verb];
      if (signal.aborted) {
        return new WakelineError('timeout', `${hookName} was aborted: ${messageOf(signal.reason)}`, { cause });
      }
      return new WakelineError('internal', `${hookName} failed: ${messageOf(cause)}`, { cause });
    }
  }

  /** Calls the user's function, and keeps track of it in `runningHook`. A synchronous throw becomes a rejection. */
  private callHook(signal: AbortSignal, order: Order): Promise<unknown> {
    const hookName = HOOK_NAMES[order.verb];
    const result = new Promise((resolve) => resolve(this.options[hookName]?.(signal, order)));

    const forgetHook = (): void => {
      if (this.runningHook === hookEnded) this.runningHook = undefined;
    };
    const hookEnded: Promise<void> = result.then(forgetHook, forgetHook);
    this.runningHook = hookEnded;
    return result;
  }

  /**
   * Calls `onStop` after a pause or a resume has failed. A failed agent can't be stopped, but it can be started, and
   * that start would otherwise run the agent's work a second time.
   */
  private stopLeftoverWork(reason: string): void {
    const neverAborted = new AbortController().signal;
    this.callHook(neverAborted, { verb: 'stop', by: 'wakeline', reason }).catch((error: unknown) =>
      this.telemetry.log('error', 'failed to clean up agent', error),
    );
  }

  private replaceOperation(operation: AbortController | undefined): void {
    const overtaken = this.currentOperation;
    this.currentOperation = operation;
    overtaken?.abort(new Error('another transition overtook it'));
  }

  private transitionTo(to: AgentState, { reason, trigger }: MoveOptions): void {
    const from = this.state;
    this.state = to;
    this.reason = reason ?? null;
    if (from === 'starting' && to === 'running') this.startedAt = new Date().toISOString();
    if (to === 'stopped' || to === 'starting') this.startedAt = null;

    this.announce({ from, to, reason, trigger });
  }

  /**
   * A listener may cause another transition. That transition is queued, so that all listeners get all of them in order.
   */
  private announce(transition: StateTransition): void {
    const isAlreadyAnnouncing = this.transitionsToAnnounce.length > 0;
    this.transitionsToAnnounce.push(transition);
    if (isAlreadyAnnouncing) return;

    // This loop also reaches the transitions that are queued while it runs.
    for (const queued of this.transitionsToAnnounce) {
      for (const listener of [...this.listeners]) void this.notifyListener(listener, queued);
    }
    this.transitionsToAnnounce.length = 0;
  }

  private async notifyListener(listener: TransitionListener, transition: StateTransition): Promise<void> {
    try {
      await listener(transition);
    } catch (error) {
      this.telemetry.log('error', 'failed to notify observer', error);
    }
  }
}

/** Resolves when the hook has ended, when the wait has timed out, or when the signal aborts. */
function waitForEarlierHook(hookEnded: Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  const wait = withDeadline(EARLIER_HOOK_TIMEOUT_MS, [signal], (deadline) => abortable(hookEnded, deadline));
  return wait.catch(() => undefined);
}

function invalidTransition(detail: string): WakelineError {
  return new WakelineError('conflict', detail, { reason: 'invalid_transition' });
}
