import { Inject, Injectable } from '@nestjs/common';
import { SYSTEM_ID, VIEWS, WakelineError, type LossFacts } from '@wakeline/domain';
import { Log, STREAM, type Loss } from '@wakeline/log';
import { Executor } from '../executor.js';
import type { Request } from '../task.js';
import { askAllViews, askView, setAsideOf } from '../views.js';
import { LossCheck } from './loss-check.js';

/** Carries out an admin's choice to go on without the events that the log has lost. */
@Injectable()
export class Losses {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {}

  async accept(request: Request): Promise<object> {
    const [{ loss, checkedThrough }, views] = await Promise.all([this.lossCheck.report(), askAllViews(this.log.nats)]);
    if (checkedThrough !== undefined)
      throw new WakelineError('unavailable', `The log is being checked, and is at position ${checkedThrough}`);
    const facts: LossFacts = { lost: loss?.count ?? 0, setAside: setAsideOf(views).length };
    // The executor refuses any other id, and a refused command must delete nothing.
    if (loss && request.id === SYSTEM_ID) await this.clearDamaged(loss);
    const reply = await this.executor.execute({ ...request, facts });
    // The views' rows may still show what the lost events did.
    if (loss) await Promise.all(VIEWS.map(({ name }) => askView(this.log.nats, name, 'rebuild')));
    return reply;
  }

  /** NATS still counts a message that it can't read as its subject's last, and would refuse each append for that entity. */
  private async clearDamaged({ among }: Loss): Promise<void> {
    const { streams } = this.log.manager;
    // Most of the positions may be those of erased events, which NATS knows to be empty.
    const { state } = await streams.info(STREAM, { deleted_details: true });
    const empty = new Set(state.deleted);
    for (const [first, last] of among) {
      for (let position = Math.max(first, state.first_seq); position <= last; position++) {
        if (empty.has(position) || (await this.log.at(position))) continue;
        // This fails if NATS has dropped the damaged message by itself.
        await streams.deleteMessage(STREAM, position, false).catch(() => undefined);
      }
    }
  }
}
