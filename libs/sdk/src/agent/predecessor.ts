import { WakelineError, whySuccessorWaits, type LostHolder } from '@wakeline/domain';
import { waitForLock } from '@wakeline/process';
import type { Client } from '../client/client.js';
import { pause, withDeadline } from '../waiting.js';
import type { Reporter } from './reporter.js';

/** A lock that is free says so well within this time. */
const LOCK_ANSWER_MS = 1000;
/** The same, where a late answer costs nothing because the lock is looked at again. */
const LOCK_GLANCE_MS = 100;
const VIEW_LAG_MS = 1000;
const VIEW_POLL_MS = 100;

export interface Successor {
  id: string;
  holder: string;
  host: string | undefined;
  takeOver: boolean | undefined;
  reporter: Reporter;
}

/** What a successor can find out about a holder that has lost its lease, and may still be at work. */
export class Predecessor {
  /** The lost lease, once its holder is known or said to be gone. */
  goneLease: string | undefined;
  /** The last obstacle that was reported. */
  private announced: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly successor: Successor,
  ) {}

  /**
   * Gives why the successor can't start yet, or nothing if the lost holder is gone. A lock that is held on this machine
   * is waited for, and this rejects if it is still held after `waitMs`.
   */
  async obstacle(refusal: Error, waitMs: number, signal: AbortSignal | undefined): Promise<Error | undefined> {
    const lost = await this.readLostHolder(signal);
    if (!lost) return refusal;

    let lock = await this.lookAtLock(lost, lost.frozenBy ? LOCK_GLANCE_MS : LOCK_ANSWER_MS, signal);
    // Wakeline lets the successor of a holder that freezes start after one term, so that wait needs no attention.
    if (lost.frozenBy && lock !== 'free') return refusal;
    if (lock === 'held') {
      const obstacle = await this.announce(lost, true, signal);
      lock = await this.lookAtLock(lost, waitMs, signal);
      if (lock === 'held') throw obstacle;
    }
    const isSaidToBeGone = this.successor.takeOver || lost.isReleased;
    if (lock === 'out-of-sight' && !isSaidToBeGone) return this.announce(lost, false, signal);
    this.goneLease = lost.lease;
    return undefined;
  }

  /** The view that answers may be a moment behind the refusal, which came from the log. */
  private async readLostHolder(signal: AbortSignal | undefined): Promise<LostHolder | undefined> {
    for (let waitedMs = 0; waitedMs < VIEW_LAG_MS; waitedMs += VIEW_POLL_MS) {
      const { lostHolder } = await this.client.agents.get(this.successor.id, {}, { signal });
      if (lostHolder && lostHolder.lease !== this.goneLease) return lostHolder;
      await pause(VIEW_POLL_MS, signal);
    }
    return undefined;
  }

  /** Says why the successor waits, here and in the log, where it makes the agent need attention. */
  private async announce(lost: LostHolder, seesLock: boolean, signal: AbortSignal | undefined): Promise<Error> {
    const { id, holder, reporter } = this.successor;
    const obstacle = new WakelineError('conflict', whySuccessorWaits(id, lost, seesLock), { reason: 'holder_may_run' });
    if (this.announced !== obstacle.message) {
      reporter.log('warn', 'waiting for last holder', obstacle);
      await this.client.agents.wait(id, { lease: lost.lease, holder, seesLock }, { signal });
      this.announced = obstacle.message;
    }
    return obstacle;
  }

  /** Waits up to `waitMs` for the lost holder's lock to be free. */
  private async lookAtLock(
    { host, lock = '' }: LostHolder,
    waitMs: number,
    signal: AbortSignal | undefined,
  ): Promise<'free' | 'held' | 'out-of-sight'> {
    if (host !== this.successor.host) return 'out-of-sight';
    try {
      const isFree = await withDeadline(waitMs, [signal], (limit) => waitForLock(lock, limit));
      return isFree ? 'free' : 'out-of-sight';
    } catch (cause) {
      if (signal?.aborted) throw new WakelineError('timeout', 'The wait for the last holder was aborted', { cause });
      return 'held';
    }
  }
}
