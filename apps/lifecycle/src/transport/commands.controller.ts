import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { COMMAND_SUBJECT_PREFIX, findCommand, findKind, SENT_HEADER } from '@wakeline/domain';
import { Access, headerOf, type AdmittedRequest } from '@wakeline/service';
import { Repairs } from '../installation/repairs.js';
import { Kernel } from '../kernel.js';
import { DelayMeter } from './delay-meter.js';
import { originOf } from './origin.js';

/** Receives every kind's commands from NATS, and hands them to the kernel. */
@Controller()
export class CommandsController {
  private readonly delays = new DelayMeter();

  constructor(
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(Access) private readonly access: Access,
    @Inject(Repairs) private readonly repairs: Repairs,
  ) {}

  @MessagePattern(`${COMMAND_SUBJECT_PREFIX}>`)
  command({ action, caller, input, message }: AdmittedRequest): Promise<object> {
    const { verb, id = '' } = action;
    const kind = findKind(action.kind);
    const command = findCommand(kind, verb);
    const delayMs = this.delays.of(headerOf(message, SENT_HEADER), performance.now());
    const origin = originOf(message, caller);
    const checkOwner = (owner: string): void => this.access.checkOwner(caller, action, owner, origin.traceparent);
    const request = { kind, id, verb, command, input, delayMs, origin, checkOwner };
    return this.repairs.executeIfRepair(request) ?? this.kernel.commands.execute(request);
  }
}
