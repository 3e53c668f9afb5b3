import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject, UseFilters } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import {
  COMMANDS,
  findCommand,
  findKind,
  Id,
  Remove,
  system,
  SYSTEM_ID,
  validate,
  WakelineError,
  type Suspect,
} from '@wakeline/domain';
import { inputOf, PassErrorFilter } from '@wakeline/service';
import { Executor, type Request } from './executor.js';
import { originOf } from './origin.js';
import { Suspects } from './suspects.js';

@Controller()
@UseFilters(PassErrorFilter)
export class CommandsController {
  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Suspects) private readonly suspects: Suspects,
  ) {}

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
    const request = { kind, id, verb, command, input, origin: originOf(message) };
    return command === system.commands.remove ? this.remove(request) : this.executor.execute(request);
  }

  /** The record comes first, so that no message is ever gone without one. */
  private async remove(request: Request): Promise<object> {
    const input = Remove.parse(request.input);
    const { position } = input;
    const strays = await this.suspects.straysOfSystem();
    const removable = [...strays.values()].every(({ verdict }) => verdict === 'foreign' || input.force);
    if (strays.has(position) && removable && request.id === SYSTEM_ID) return this.clearSystem(request, input, strays);
    const reply = await this.executor.execute({ ...request, facts: await this.suspects.judge(position) });
    await this.suspects.delete(position);
    return reply;
  }

  /** Nothing can be recorded while the system's own subject has a stray. So there all of them go, and the records follow. */
  private async clearSystem(
    request: Request,
    input: { position: number },
    strays: Map<number, Suspect>,
  ): Promise<object> {
    for (const position of strays.keys()) await this.suspects.delete(position);
    const origin = { ...request.origin, commandId: undefined };
    for (const [position, facts] of strays) {
      if (position !== input.position)
        await this.executor.execute({ ...request, origin, input: { ...input, position }, facts });
    }
    return this.executor.execute({ ...request, facts: strays.get(input.position) });
  }
}
