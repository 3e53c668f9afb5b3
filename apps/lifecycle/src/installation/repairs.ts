import { Inject, Injectable } from '@nestjs/common';
import { Remove, system, SYSTEM_ID, type Suspect } from '@wakeline/domain';
import type { CallerRequest } from '../commands.js';
import { Kernel } from '../kernel.js';
import { Losses } from '../storage/losses.js';
import { Suspects } from './suspects.js';

/** The two commands that change the log itself: an admin accepts a loss of events, or has a foreign message removed. */
@Injectable()
export class Repairs {
  constructor(
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(Suspects) private readonly suspects: Suspects,
    @Inject(Losses) private readonly losses: Losses,
  ) {}

  /** It returns nothing for any other command. */
  executeIfRepair(request: CallerRequest): Promise<object> | undefined {
    if (request.command === system.commands.accept) return this.losses.accept(request);
    if (request.command === system.commands.remove) return this.remove(request);
    return undefined;
  }

  /** The record comes first, so that no message is ever gone without a record. */
  private async remove(request: CallerRequest): Promise<object> {
    const { position, force } = Remove.parse(request.input);
    const strays = await this.suspects.straysOfSystem();
    const areRemovable = [...strays.values()].every(({ verdict }) => verdict === 'foreign' || force);
    if (strays.has(position) && areRemovable && request.id === SYSTEM_ID) return this.clearSystem(request, strays);

    const reply = await this.record(request, await this.suspects.judge(position));
    await this.suspects.delete(position);
    return reply;
  }

  /** Nothing can be recorded while the system's own subject has a stray. So all its strays go first, and the records follow. */
  private async clearSystem(request: CallerRequest, strays: Map<number, Suspect>): Promise<object> {
    const input = Remove.parse(request.input);
    for (const position of strays.keys()) await this.suspects.delete(position);
    const origin = { ...request.origin, commandId: undefined };
    for (const [position, suspect] of strays) {
      if (position !== input.position)
        await this.record({ ...request, origin, input: { ...input, position } }, suspect);
    }
    return this.record(request, strays.get(input.position));
  }

  private record(request: CallerRequest, suspect: Suspect | undefined): Promise<object> {
    return this.kernel.commands.execute({ ...request, facts: { suspect } });
  }
}
