import type { Msg } from '@nats-io/transport-node';
import { Controller, Inject } from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { COMMANDS, conversation, denial, emit, findCommand, findKind, idFrom } from '@wakeline/domain';
import { mintToken, Remove, run, SENT_HEADER, system, SYSTEM_ID, token } from '@wakeline/domain';
import type { CloudEvent, Decision, Suspect } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { Access, DENIED, DenialReport, headerOf, inputOf, type Call } from '@wakeline/service';
import { Conversations } from './conversations.js';
import { Delays } from './delays.js';
import { Executor } from './executor.js';
import type { Request } from './task.js';
import { originOf } from './origin.js';
import { Runs } from './runs.js';
import { Losses } from './storage/losses.js';
import { Suspects } from './suspects.js';

@Controller()
export class CommandsController {
  private readonly delays = new Delays();

  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Access) private readonly access: Access,
    @Inject(Conversations) private readonly conversations: Conversations,
    @Inject(Runs) private readonly runs: Runs,
    @Inject(Suspects) private readonly suspects: Suspects,
    @Inject(Losses) private readonly losses: Losses,
  ) {}

  @MessagePattern(`${COMMANDS}>`)
  command({ action, caller, input, message }: Call): Promise<object> {
    const { verb, id = '' } = action;
    const kind = findKind(action.kind);
    const command = findCommand(kind, verb);
    const delayMs = this.delays.of(headerOf(message, SENT_HEADER), performance.now());
    const origin = originOf(message, caller);
    const checkOwner = (owner: string): void => this.access.checkOwner(caller, action, owner, origin.traceparent);
    const request = { kind, id, verb, command, input, delayMs, origin, checkOwner };
    if (kind === conversation || kind.jobs) return this.conversations.execute(request, command);
    if (kind === run) return this.runs.execute(request, command);
    if (command === system.commands.accept) return this.losses.accept(request);
    if (command === system.commands.remove) return this.remove(request);
    if (command === token.commands.create && !(input as { sha256?: string }).sha256) return this.mint(request);
    return this.executor.execute(request);
  }

  @MessagePattern(DENIED)
  denied(message: Msg): Promise<object> {
    const { caller, traceparent, denied } = inputOf(message, DenialReport);
    const record = (): Decision => emit({ name: 'recorded', data: denied });
    return this.executor.execute({
      kind: denial,
      id: idFrom(caller.authid, sha256),
      verb: 'record',
      command: { create: record, decide: record },
      input: denied,
      origin: { ...caller, via: 'nats', traceparent },
    });
  }

  /** A repeat finds the first attempt's event, whose token is gone. */
  private async mint(request: Request): Promise<object> {
    const minted = await mintToken(request.id, crypto);
    const reply = await this.executor.execute({ ...request, facts: minted.sha256 });
    const { event } = reply as { event: CloudEvent | null };
    return { ...reply, token: event?.data.sha256 === minted.sha256 ? minted.token : null };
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
