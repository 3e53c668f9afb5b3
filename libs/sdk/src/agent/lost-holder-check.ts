import { WakelineError, whySuccessorWaits, type LostHolder } from '@wakeline/domain';
import { waitForLock } from '@wakeline/process';
import type { Client } from '../client/client.js';
import { sleep, withDeadline } from '../waiting.js';
import type { AgentTelemetry } from './telemetry.js';

/** A lock that is free is found to be free well within this time. */
const LOCK_CHECK_TIMEOUT_MS = 1000;
/** A shorter limit for a check that will be repeated, where it does no harm to mistake a free lock for a held one. */
const QUICK_LOCK_CHECK_TIMEOUT_MS = 100;
const MAX_VIEW_LAG_MS = 1000;
const VIEW_POLL_INTERVAL_MS = 100;

/** This process, which wants to hold the agent next. */
interface Successor {
  /** The id of the agent. */
  id: string;
  /** The name of this process. */
  holder: string;
  host: string | undefined;
  /** Whether the user has said in advance that a lost holder on another host is gone. */
  takeOver: boolean | undefined;
  telemetry: AgentTelemetry;
}

/** A lock is `not-visible` from another host, or from a container that is isolated from the lock's. */
type LockStatus = 'free' | 'held' | 'not-visible';

/**
 * Finds out whether an agent's lost holder is gone, so that two copies of the agent never run at once. A lost holder is
 * a process whose lease has ended, but which may still be working. On the same host, the holder's lock gives the
 * answer: the operating system frees that lock when the holder and its programs have ended. Elsewhere, a person must
 * say so.
 */
export class LostHolderCheck {
  /** The lost holder's lease, once that holder is known or declared to be gone. The next `attach` names this lease. */
  replaceableLease: string | undefined;
  private lastReportedMessage: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly successor: Successor,
  ) {}

  /**
   * Returns why the successor can't start yet, or undefined if the lost holder is gone. If the lock is held on this
   * host, this waits for the lock, and rejects if the lock is still held after `waitMs`.
   */
  async findReasonToWait(refusal: Error, waitMs: number, signal: AbortSignal | undefined): Promise<Error | undefined> {
    const lostHolder = await this.readLostHolder(signal);
    if (!lostHolder) return refusal;

    const freezesWhenCutOff = Boolean(lostHolder.frozenBy);
    const checkTimeoutMs = freezesWhenCutOff ? QUICK_LOCK_CHECK_TIMEOUT_MS : LOCK_CHECK_TIMEOUT_MS;
    let lockStatus = await this.checkLock(lostHolder, checkTimeoutMs, signal);
    // Wakeline lets the successor of a holder that freezes start after one more TTL, so that wait needs no operator.
    if (freezesWhenCutOff && lockStatus !== 'free') return refusal;

    if (lockStatus === 'held') {
      const reasonToWait = await this.reportWaiting(lostHolder, { seesLock: true }, signal);
      lockStatus = await this.checkLock(lostHolder, waitMs, signal);
      if (lockStatus === 'held') throw reasonToWait;
    }

    // `isReleased` means that an operator has declared the lost holder gone.
    const isDeclaredGone = this.successor.takeOver || lostHolder.isReleased;
    if (lockStatus === 'not-visible' && !isDeclaredGone) {
      return this.reportWaiting(lostHolder, { seesLock: false }, signal);
    }

    this.replaceableLease = lostHolder.lease;
    return undefined;
  }

  /**
   * Polls for the lost holder, because the refusal came from the log, and the view that answers this query may be a
   * moment behind the log.
   */
  private async readLostHolder(signal: AbortSignal | undefined): Promise<LostHolder | undefined> {
    for (let waitedMs = 0; waitedMs < MAX_VIEW_LAG_MS; waitedMs += VIEW_POLL_INTERVAL_MS) {
      const { lostHolder } = await this.client.agents.get(this.successor.id, {}, { signal });
      if (lostHolder && lostHolder.lease !== this.replaceableLease) return lostHolder;
      await sleep(VIEW_POLL_INTERVAL_MS, signal);
    }
    return undefined;
  }

  /**
   * Returns why the successor waits. Each new reason also goes to the logger, and to Wakeline, which then lists the
   * agent as needing attention.
   */
  private async reportWaiting(
    lostHolder: LostHolder,
    { seesLock }: { seesLock: boolean },
    signal: AbortSignal | undefined,
  ): Promise<Error> {
    const { id, holder, telemetry } = this.successor;
    const message = whySuccessorWaits(id, lostHolder, seesLock);
    const reasonToWait = new WakelineError('conflict', message, { reason: 'holder_may_run' });

    if (this.lastReportedMessage !== reasonToWait.message) {
      telemetry.log('warn', 'waiting for last holder', reasonToWait);
      await this.client.agents.wait(id, { lease: lostHolder.lease, holder, seesLock }, { signal });
      this.lastReportedMessage = reasonToWait.message;
    }
    return reasonToWait;
  }

  /** Waits up to `waitMs` for the lost holder's lock to be free. */
  private async checkLock(
    { host, lock = '' }: LostHolder,
    waitMs: number,
    signal: AbortSignal | undefined,
  ): Promise<LockStatus> {
    if (host !== this.successor.host) return 'not-visible';

    try {
      const isFree = await withDeadline(waitMs, [signal], (deadline) => waitForLock(lock, deadline));
      return isFree ? 'free' : 'not-visible';
    } catch (cause) {
      if (signal?.aborted) throw new WakelineError('timeout', 'The wait for the last holder was aborted', { cause });
      return 'held';
    }
  }
}
