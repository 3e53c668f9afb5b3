import { WakelineError } from '@wakeline/domain';
import { logUnavailableError, readRestoreStatus, type Log, type RestoreStatus } from '@wakeline/log';

/** Keeps a service from acting on a log that is only half restored, or on an empty log that is about to be restored. */
export class RestoreGate {
  /** Why the gate was closed at the last check. It is undefined while the gate is open. */
  closedReason: string | undefined;
  /** The restore status is read once, and again only after the log may have been replaced. */
  private reading: Promise<RestoreStatus> | undefined;

  constructor(
    private readonly log: Log,
    private readonly awaitRestore: boolean,
  ) {
    log.on('log-may-be-replaced', () => {
      this.reading = undefined;
    });
  }

  /** Throws while the gate is closed. Otherwise it returns the log's last restore, if there was one. */
  async requireOpen(): Promise<RestoreStatus['last']> {
    this.reading ??= readRestoreStatus(this.log).catch((cause: unknown) => {
      this.reading = undefined;
      throw logUnavailableError(cause);
    });
    const restoration = await this.reading;
    this.closedReason = this.reasonToClose(restoration);
    if (this.closedReason) {
      throw new WakelineError('unavailable', `Wakeline is not serving: ${this.closedReason}`, { reason: 'restoring' });
    }
    return restoration.last;
  }

  private reasonToClose({ isUnderWay, last }: RestoreStatus): string | undefined {
    if (isUnderWay) return 'a restore has not finished; if it was interrupted, run it again';
    if (this.awaitRestore && !last) return 'it waits for a restore, as WAKELINE_AWAIT_RESTORE asks';
    return undefined;
  }
}
