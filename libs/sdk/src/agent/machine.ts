import { messageOf, ORDERS, WakelineError, whyNotMove, whyNotOrder } from '@wakeline/domain';
import type { AgentState, OrderVerb } from '@wakeline/domain';
import { abortable, pause, withDeadline } from '../waiting.js';
import { HOOK_OF, type AgentOptions, type MoveOptions, type OperationOptions, type Order } from './options.js';
import type { Reporter } from './reporter.js';

/** How long a hook waits for an aborted one to finish, so that the two don't overlap. */
const HANDOVER_MS = 5000;
const HOOK_POLL_MS = 10;

export interface Move extends MoveOptions {
  from: AgentState;
  to: AgentState;
}

/** An agent's state in this process, and the hooks that run between states. It knows of no server. */
export class Machine {
  state: AgentState = 'unknown';
  reason: string | null = null;
  startedAt: string | null = null;
  /** What `onStart` and `onResume` wait for, if work may not begin at any time. */
  beforeWork: ((signal: AbortSignal) => Promise<void>) | undefined;
  private operation: AbortController | undefined;
  private hookRunning: Promise<unknown> | undefined;
  private readonly listeners = new Set<(move: Move) => unknown>();
  private readonly untold: Move[] = [];

  constructor(
    private readonly options: Pick<AgentOptions, 'id' | (typeof HOOK_OF)[OrderVerb]>,
    private readonly reporter: Reporter,
  ) {}

  get busy(): boolean {
    return this.operation !== undefined;
  }

  get canPause(): boolean {
    return this.options.onPause !== undefined;
  }

  /** Resolves when no hook is running, not even one that was aborted and has yet to return. */
  async hooksEnded(): Promise<void> {
    while (this.busy || this.hookRunning) await (this.hookRunning ?? pause(HOOK_POLL_MS));
  }

  onMove(listener: (move: Move) => unknown): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Moves with no hook, and aborts one that is running. */
  set(to: AgentState, options: MoveOptions): void {
    const illegal = whyNotMove(this.options.id, this.state, to);
    if (illegal) throw conflict(illegal);
    this.takeOver(undefined);
    this.move(to, options);
  }

  /** All that decides between concurrent calls happens before the first `await`. */
  run(verb: OrderVerb, options: OperationOptions, goal = ORDERS[verb].goal): Promise<void> {
    return this.reporter.operation(verb, async () => {
      const { id } = this.options;
      const { signal } = options;
      if (signal?.aborted)
        throw new WakelineError('timeout', `The call to ${verb} ${id} was aborted`, { cause: signal.reason });
      const illegal = whyNotOrder(id, this.state, verb);
      if (illegal) throw conflict(illegal);
      if (this.busy && verb !== 'stop') throw conflict(`${id} is already running a hook`);

      const operation = new AbortController();
      this.takeOver(operation);
      const { during } = ORDERS[verb];
      if (during) this.move(during, options);
      const failure = await withDeadline(Infinity, [signal, operation.signal], (either) =>
        this.callHook(verb, either, options),
      );

      if (this.operation !== operation) {
        if (this.state === goal) return;
        throw conflict(`${id} became ${this.state} before it could ${verb}`);
      }
      this.operation = undefined;
      if (failure && (verb === 'pause' || verb === 'resume')) this.cleanUp(failure.message);
      this.move(failure ? 'failed' : goal, failure ? { reason: failure.message } : options);
      if (failure) throw failure;
    });
  }

  private async callHook(
    verb: OrderVerb,
    signal: AbortSignal,
    options: OperationOptions,
  ): Promise<WakelineError | undefined> {
    const name = HOOK_OF[verb];
    const earlier = this.hookRunning;
    try {
      if (earlier)
        await withDeadline(HANDOVER_MS, [signal], (limit) => abortable(earlier, limit)).catch(() => undefined);
      if (this.beforeWork && (verb === 'start' || verb === 'resume')) await this.beforeWork(signal);
      signal.throwIfAborted();
      await abortable(this.startHook(signal, { verb, by: options.by ?? 'local', reason: options.reason }), signal);
      return undefined;
    } catch (cause) {
      if (signal.aborted)
        return new WakelineError('timeout', `${name} was aborted: ${messageOf(signal.reason)}`, { cause });
      return new WakelineError('internal', `${name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  private startHook(signal: AbortSignal, order: Order): Promise<unknown> {
    const work = new Promise((resolve) => resolve(this.options[HOOK_OF[order.verb]]?.(signal, order)));
    const settle = (): unknown => this.hookRunning === running && (this.hookRunning = undefined);
    const running: Promise<unknown> = (this.hookRunning = work.then(settle, settle));
    return work;
  }

  /** A failed agent can't be stopped, but can be started. Without this, that start would run its work a second time. */
  private cleanUp(reason: string): void {
    this.startHook(new AbortController().signal, { verb: 'stop', by: 'wakeline', reason }).catch((error: unknown) =>
      this.reporter.log('error', 'failed to clean up agent', error),
    );
  }

  private takeOver(operation: AbortController | undefined): void {
    const overtaken = this.operation;
    this.operation = operation;
    overtaken?.abort(new Error('another move overtook it'));
  }

  private move(to: AgentState, { reason, trigger }: MoveOptions): void {
    const from = this.state;
    this.state = to;
    this.reason = reason ?? null;
    if (from === 'starting' && to === 'running') this.startedAt = new Date().toISOString();
    if (to === 'stopped' || to === 'starting') this.startedAt = null;
    // A listener may move the agent again. That move waits here, so that all listeners hear all moves in order.
    if (this.untold.push({ from, to, reason, trigger }) > 1) return;
    for (const move of this.untold) for (const listener of [...this.listeners]) void this.tell(listener, move);
    this.untold.length = 0;
  }

  private async tell(listener: (move: Move) => unknown, move: Move): Promise<void> {
    try {
      await listener(move);
    } catch (error) {
      this.reporter.log('error', 'failed to notify observer', error);
    }
  }
}

function conflict(detail: string): WakelineError {
  return new WakelineError('conflict', detail, { reason: 'invalid_transition' });
}
