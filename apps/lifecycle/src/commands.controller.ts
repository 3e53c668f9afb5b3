import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { COMMANDS, findCommand, findKind, Id, validate, WakelineError } from '@wakeline/domain';
import { inputOf, PassErrorFilter } from '@wakeline/service';
import { Executor } from './executor.js';
import { originOf } from './origin.js';

@Controller()
@UseFilters(PassErrorFilter)
export class CommandsController {
  constructor(@Inject(Executor) private readonly executor: Executor) {}

  @MessagePattern(`${COMMANDS}>`)
  command(message: Msg): Promise<object> {
    const [kindName = '', ...middle] = message.subject.slice(COMMANDS.length).split('.');
    const verb = middle.pop();
    if (verb === undefined || middle.length === 0) {
      throw new WakelineError('validation', `A command's subject must be ${COMMANDS}<kind>.<id>.<verb>`);
    }
    const kind = findKind(kindName);
    const id = validate(Id, middle.join('.'), 'id');
    const command = findCommand(kind, verb);
    const input = inputOf(message, command.input);
    return this.executor.execute({ kind, id, verb, command, input, origin: originOf(message) });
  }
}
