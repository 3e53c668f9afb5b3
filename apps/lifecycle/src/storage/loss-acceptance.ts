import { Inject, Injectable } from '@nestjs/common';
import { SYSTEM_ID, VIEWS, WakelineError, type FoundLoss } from '@wakeline/domain';
import { describeLoss, describeSetAside, Log, recoverHiddenEntities } from '@wakeline/log';
import type { CallerRequest } from '../commands.js';
import { Kernel } from '../kernel.js';
import { setAsideOf } from '../installation/view-statuses.js';
import { readViewStatuses, callView } from '../installation/views.js';
import { LossCheck } from './loss-check.js';

/** Carries out `system accept`: an admin's choice to continue without the events that the log has lost. */
@Injectable()
export class LossAcceptance {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(LossCheck) private readonly lossCheck: LossCheck,
  ) {}

  async accept(request: CallerRequest): Promise<object> {
    const [{ loss, checkedThrough }, views] = await Promise.all([
      this.lossCheck.report(),
      readViewStatuses(this.log.nats),
    ]);
    if (checkedThrough !== undefined) {
      throw new WakelineError('unavailable', `The log is being checked, and is at position ${checkedThrough}`);
    }
    const setAside = setAsideOf(views);
    const detail = [loss && describeLoss(loss), setAside.length > 0 && describeSetAside(setAside)]
      .filter(Boolean)
      .join('; ');
    const found: FoundLoss = { lost: loss?.count ?? 0, setAside: setAside.length, detail };
    // Each recovered entity's last event is moved, and leaves a gap that the acceptance must cover too. The decision
    // refuses any id but the system's, and a refused command must change nothing.
    if (loss && request.id === SYSTEM_ID) found.lost += await recoverHiddenEntities(this.log);
    const reply = await this.kernel.commands.execute({ ...request, facts: { loss: found } });
    // The views' rows may still show what the lost events did.
    if (loss) await Promise.all(VIEWS.map(({ name }) => callView(this.log.nats, name, 'rebuild')));
    return reply;
  }
}
