import { WakelineError } from '@wakeline/domain';
import { logAway, readRestoration, type Log, type Restoration } from '@wakeline/log';

/** Keeps a service from acting on half a log, or on an empty one that is about to be restored. */
export class RestoreGate {
  /** Why it was last found closed. */
  closed: string | undefined;
  private reading: Promise<Restoration> | undefined;

  constructor(
    private readonly log: Log,
    private readonly awaitRestore: boolean,
  ) {
    log.on('log-may-be-replaced', () => (this.reading = undefined));
  }

  /** Throws while it is closed. Otherwise it tells of the last restore, if there was one. */
  async pass(): Promise<Restoration['last']> {
    const { underWay, last } = await (this.reading ??= readRestoration(this.log).catch((cause: unknown) => {
      this.reading = undefined;
      throw logAway(cause);
    }));
    if (underWay) this.closed = 'a restore has not finished; if it was interrupted, run it again';
    else
      this.closed = this.awaitRestore && !last ? 'it waits for a restore, as WAKELINE_AWAIT_RESTORE asks' : undefined;
    if (this.closed)
      throw new WakelineError('unavailable', `Wakeline is not serving: ${this.closed}`, { reason: 'restoring' });
    return last;
  }
}
