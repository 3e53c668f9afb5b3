import { Inject, Injectable } from '@nestjs/common';
import { SYSTEM_ID, VIEWS, WakelineError, type LossFacts } from '@wakeline/domain';
import { describeLoss, describeSetAside, Log, recoverHiddenEntities } from '@wakeline/log';
import { Executor } from '../executor.js';
import type { Request } from '../task.js';
import { setAsideOf } from '../view-statuses.js';
import { askAllViews, askView } from '../views.js';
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
    const setAside = setAsideOf(views);
    const detail = [loss && describeLoss(loss), setAside.length > 0 && describeSetAside(setAside)]
      .filter(Boolean)
      .join('; ');
    const facts: LossFacts = { lost: loss?.count ?? 0, setAside: setAside.length, detail };
    // The executor refuses any other id, and a refused command must change nothing.
    if (loss && request.id === SYSTEM_ID) facts.lost += await recoverHiddenEntities(this.log);
    const reply = await this.executor.execute({ ...request, facts });
    // The views' rows may still show what the lost events did.
    if (loss) await Promise.all(VIEWS.map(({ name }) => askView(this.log.nats, name, 'rebuild')));
    return reply;
  }
}
