import { WakelineError } from '@wakeline/domain';
import { logAway, readRestoration, type Log, type Restoration } from '@wakeline/log';

/** Keeps a service from acting on a log that is only half restored, or on an empty log that is about to be restored. */
export class RestoreGate {
  /** Why the gate was closed at the last check. It is undefined while the gate is open. */
  closed: string | undefined;
  /** The restore status is read once, and again only after the log may have been replaced. */
  private reading: Promise<Restoration> | undefined;

  constructor(
    private readonly log: Log,
    private readonly awaitRestore: boolean,
  ) {
    log.on('log-may-be-replaced', () => {
      this.reading = undefined;
    });
  }

  /** Throws while the gate is closed. Otherwise it returns the log's last restore, if there was one. */
  async pass(): Promise<Restoration['last']> {
    this.reading ??= readRestoration(this.log).catch((cause: unknown) => {
      this.reading = undefined;
      throw logAway(cause);
    });
    const restoration = await this.reading;
    this.closed = this.reasonToClose(restoration);
    if (this.closed)
      throw new WakelineError('unavailable', `Wakeline is not serving: ${this.closed}`, { reason: 'restoring' });
    return restoration.last;
  }

  private reasonToClose({ underWay, last }: Restoration): string | undefined {
    if (underWay) return 'a restore has not finished; if it was interrupted, run it again';
    if (this.awaitRestore && !last) return 'it waits for a restore, as WAKELINE_AWAIT_RESTORE asks';
    return undefined;
  }
}
