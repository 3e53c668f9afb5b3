import { Inject, Injectable } from '@nestjs/common';
import { VIEWS, WakelineError, type LossFacts } from '@wakeline/domain';
import { Log, STREAM, type Loss } from '@wakeline/log';
import { setAsideOf } from '../doctor.js';
import { Executor } from '../executor.js';
import type { Request } from '../task.js';
import { askAllViews, askView } from '../views.js';
import { LossCheck } from './loss-check.js';

const CHECK_WAIT_MS = 3000;
const MAX_CLEARED = 1000;

/** Carries out an admin's choice to go on without the events that the log has lost. */
@Injectable()
export class Losses {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {}

  async accept(request: Request): Promise<object> {
    const [{ loss, checkedThrough }, views] = await Promise.all([
      this.lossCheck.report(CHECK_WAIT_MS),
      askAllViews(this.log.nats),
    ]);
    if (checkedThrough !== undefined)
      throw new WakelineError('unavailable', `The log is being checked, and is at position ${checkedThrough}`);
    const facts: LossFacts = { lost: loss?.count ?? 0, setAside: setAsideOf(views).length };
    if (loss) await this.clearDamaged(loss);
    const reply = await this.executor.execute({ ...request, facts });
    // Their rows may still show what the lost events did.
    if (loss) await Promise.all(VIEWS.map(({ name }) => askView(this.log.nats, name, 'rebuild')));
    return reply;
  }

  /** NATS still counts a message that it can't read as its subject's last, and would refuse each append for that entity. */
  private async clearDamaged({ among }: Loss): Promise<void> {
    let left = MAX_CLEARED;
    for (const [first, last] of among) {
      for (let position = first; position <= last && left-- > 0; position++) {
        if (await this.log.at(position)) continue;
        // It fails for a position that is simply empty.
        await this.log.manager.streams.deleteMessage(STREAM, position, false).catch(() => undefined);
      }
    }
  }
}
