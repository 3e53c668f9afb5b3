import { WakelineError, whySuccessorWaits, type LostHolder } from '@wakeline/domain';
import { waitForLock } from '@wakeline/process';
import type { Client } from '../client/client.js';
import { pause, withDeadline } from '../waiting.js';
import type { Reporter } from './reporter.js';

/** A lock that is free says so well within this time. */
const LOCK_ANSWER_MS = 1000;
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
    const { host, takeOver } = this.successor;
    const lost = await this.readLostHolder(signal);
    // A holder that freezes needs only time.
    if (!lost || lost.frozenBy) return refusal;

    let lock = lost.host === host ? await lockOf(lost, LOCK_ANSWER_MS, signal) : 'out-of-sight';
    if (lock === 'held') {
      const obstacle = await this.announce(lost, true, signal);
      lock = await lockOf(lost, waitMs, signal);
      if (lock === 'held') throw obstacle;
    }
    if (lock === 'out-of-sight' && !takeOver && !lost.isReleased) return this.announce(lost, false, signal);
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
}

async function lockOf(
  { lock = '' }: LostHolder,
  waitMs: number,
  signal: AbortSignal | undefined,
): Promise<'free' | 'held' | 'out-of-sight'> {
  try {
    const isFree = await withDeadline(waitMs, [signal], (limit) => waitForLock(lock, limit));
    return isFree ? 'free' : 'out-of-sight';
  } catch (cause) {
    if (signal?.aborted) throw new WakelineError('timeout', 'The wait for the last holder was aborted', { cause });
    return 'held';
  }
}
