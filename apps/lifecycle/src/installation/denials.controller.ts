import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { denial, toValidId, recordDenialCommand } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { DENIAL_SUBJECT, DenialReport, inputOf } from '@wakeline/service';
import { Kernel } from '../kernel.js';

/** Writes the denials that the services report into the audit trail. */
@Controller()
export class DenialsController {
  constructor(@Inject(Kernel) private readonly kernel: Kernel) {}

  @MessagePattern(DENIAL_SUBJECT)
  record(message: Msg): Promise<object> {
    const { caller, traceparent, denied } = inputOf(message, DenialReport);
    return this.kernel.commands.execute({
      kind: denial,
      // Each caller has one entity, whose history is that caller's denials.
      id: toValidId(caller.authid, sha256),
      verb: 'record',
      command: recordDenialCommand,
      input: denied,
      origin: { ...caller, via: 'nats', traceparent },
    });
  }
}
