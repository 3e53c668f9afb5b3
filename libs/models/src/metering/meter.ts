import { setMaxListeners } from 'node:events';
import {
  BUDGET_BUSY,
  conversationCallIdOf,
  HOLD_REFUSED,
  isError,
  messageOf,
  toValidName,
  WakelineError,
} from '@wakeline/domain';
import type { CallSummary, CloseCallInput, Demand, Principal } from '@wakeline/domain';
import { abortable, Wakeup, type BaseClient, type Logger } from '@wakeline/sdk';
import { Mutex } from 'async-mutex';
import { bundledTariffOf, type PriceLookup } from './bundled-prices.js';

const CALL_TTL_MS = 15_000;
const HEARTBEAT_EVERY_MS = CALL_TTL_MS / 3;
/** Another process may free the room that a call waits for, and that wakes nobody here. */
const BUSY_POLL_MS = 200;
/** How long a report is retried through an outage. A call whose report never comes is lost. */
const REPORT_RETRY_MS = 600_000;
const STOP_TIMEOUT_MS = 5000;

/** A model call that is about to go out. */
export interface CallRequest extends PriceLookup {
  operation: string;
  demand: Demand;
}

/** A call whose cost is reserved. Its request may go out once, with `maxOutputTokens` as its limit if that is set. */
export interface OpenCall extends Pick<CallSummary, 'id' | 'isCapped' | 'maxOutputTokens' | 'limitedBy'> {
  /** Reports the call's end, and never rejects. It resolves with undefined if the report could not be made. */
  close(report: CloseCallInput): Promise<CallSummary | undefined>;
}

/** Opens calls on behalf of one run or conversation. It throws a `WakelineError` if a call is refused. */
export type CallOpener = (request: CallRequest, signal: AbortSignal) => Promise<OpenCall>;

/**
 * The ledger's client, through which the proxy and the workers make every model call. It reserves a call's cost, waits
 * while other calls hold what is left of a cap, keeps the call's lease, and reports what the call has used.
 */
export class Meter {
  /** By the refusal that names a cap, the calls that wait for room under it. Only the first in a line asks again. */
  private readonly lines = new Map<string, { mutex: Mutex; roomFreed: Wakeup }>();
  private readonly reports = new Set<Promise<unknown>>();
  private readonly stopping = new AbortController();

  /** `retryMs` is how long `open` waits out an outage of Wakeline. */
  constructor(
    private readonly client: BaseClient,
    private readonly logger: Pick<Logger, 'warn'>,
    private readonly retryMs = Infinity,
  ) {
    setMaxListeners(0, this.stopping.signal);
  }

  openerFor(principal: Principal): CallOpener {
    return (request, signal) => this.open(principal, request, signal);
  }

  /** Gives the reports that are on their way a little time to arrive. */
  async stop(): Promise<void> {
    const timeout = setTimeout(() => this.stopping.abort(), STOP_TIMEOUT_MS);
    await Promise.all(this.reports);
    clearTimeout(timeout);
  }

  /** If the signal aborts while the call waits for room, it throws the refusal `budget_busy`. */
  async open(principal: Principal, request: CallRequest, signal: AbortSignal): Promise<OpenCall> {
    const tryToOpen = (): Promise<OpenCall | WakelineError> => this.tryToOpen(principal, request, signal);
    const first = await tryToOpen();
    if (!(first instanceof WakelineError)) return first;

    try {
      return await this.waitInLine(first.message, tryToOpen, signal);
    } catch (error) {
      throw signal.aborted ? new WakelineError('rate_limited', first.message, { reason: BUDGET_BUSY }) : error;
    }
  }

  private async waitInLine(
    name: string,
    tryToOpen: () => Promise<OpenCall | WakelineError>,
    signal: AbortSignal,
  ): Promise<OpenCall> {
    const line = this.lines.get(name) ?? { mutex: new Mutex(), roomFreed: new Wakeup() };
    this.lines.set(name, line);
    const turn = line.mutex.acquire();
    try {
      await abortable(turn, signal);
      for (;;) {
        const opened = await tryToOpen();
        if (!(opened instanceof WakelineError)) return opened;
        // The wait is random, so that two proxies don't keep asking at the same moment.
        await line.roomFreed.wait(BUSY_POLL_MS * (0.5 + Math.random()), signal);
        signal.throwIfAborted();
      }
    } finally {
      void turn.then((release) => {
        release();
        if (!line.mutex.isLocked()) this.lines.delete(name);
      });
    }
  }

  /** Returns the refusal if only other calls are in the way. Each try has a new id, since a withdrawn call is over. */
  private async tryToOpen(
    principal: Principal,
    request: CallRequest,
    signal: AbortSignal,
  ): Promise<OpenCall | WakelineError> {
    const { operation, demand } = request;
    const names = { provider: toValidName(request.provider), model: toValidName(request.model) };
    const input = {
      for: principal,
      ...names,
      operation,
      demand,
      tariff: await bundledTariffOf(request),
      ttlMs: CALL_TTL_MS,
    };
    const id = 'conversation' in principal ? conversationCallIdOf(crypto.randomUUID()) : crypto.randomUUID();
    signal.throwIfAborted();

    // The command itself is never aborted. A withdrawal could overtake it, and the call would then be taken for lost.
    const opening = this.client.calls.open(id, input, { retryMs: this.retryMs, signal: this.stopping.signal });
    try {
      const { entity, lease } = await abortable(opening, signal);
      return this.keepOpen(entity, lease);
    } catch (error) {
      if (isError(error, BUDGET_BUSY)) return error;
      const hasNoAnswer = signal.aborted || !(error instanceof WakelineError) || error.transient;
      if (hasNoAnswer || isError(error, HOLD_REFUSED)) {
        void this.track(Promise.allSettled([opening]).then(() => this.report(id, { outcome: 'withdrawn' })));
      }
      if (isError(error, HOLD_REFUSED)) return error;
      throw error;
    }
  }

  private keepOpen({ id, isCapped, maxOutputTokens, limitedBy }: CallSummary, lease: string): OpenCall {
    const startedMs = performance.now();
    const heartbeat = (): void => {
      // A call whose lease has ended goes on, since its report then replaces the estimate.
      this.client.calls.heartbeat(id, { lease }, { retryMs: 0 }).catch(() => undefined);
      timer = setTimeout(heartbeat, HEARTBEAT_EVERY_MS).unref();
    };
    let timer = setTimeout(heartbeat, HEARTBEAT_EVERY_MS).unref();

    const close = async (report: CloseCallInput): Promise<CallSummary | undefined> => {
      const closed = await this.report(id, { durationMs: Math.round(performance.now() - startedMs), ...report });
      clearTimeout(timer);
      for (const { roomFreed } of this.lines.values()) roomFreed.notify();
      return closed;
    };
    return { id, isCapped, maxOutputTokens, limitedBy, close: (report) => this.track(close(report)) };
  }

  private async report(id: string, report: CloseCallInput): Promise<CallSummary | undefined> {
    try {
      const { entity } = await this.client.calls.close(id, report, {
        retryMs: REPORT_RETRY_MS,
        signal: this.stopping.signal,
      });
      return entity;
    } catch (error) {
      const wasNeverOpened = report.outcome === 'withdrawn' && isError(error, 'not_found');
      if (!wasNeverOpened) {
        this.logger.warn({ call: id, ...report, error: messageOf(error) }, 'could not report a call');
      }
      return undefined;
    }
  }

  private track<T>(report: Promise<T>): Promise<T> {
    this.reports.add(report);
    return report.finally(() => this.reports.delete(report));
  }
}
