import { Inject, Injectable } from '@nestjs/common';
import { RemoveMessageInput, system, SYSTEM_ID, type InspectedMessage } from '@wakeline/domain';
import type { CallerRequest } from '../commands.js';
import { Kernel } from '../kernel.js';
import { LossAcceptance } from '../storage/loss-acceptance.js';
import { EntryInspector } from './entry-inspector.js';

/**
 * Carries out the two commands that repair the log itself: `system accept`, which accepts that events are lost, and
 * `system remove`, which removes a foreign message.
 */
@Injectable()
export class Repairs {
  constructor(
    @Inject(Kernel) private readonly kernel: Kernel,
    @Inject(EntryInspector) private readonly inspector: EntryInspector,
    @Inject(LossAcceptance) private readonly losses: LossAcceptance,
  ) {}

  /** It returns undefined for any other command. */
  executeIfRepair(request: CallerRequest): Promise<object> | undefined {
    if (request.command === system.commands.accept) return this.losses.accept(request);
    if (request.command === system.commands.remove) return this.remove(request);
    return undefined;
  }

  /** The removal is recorded first, so that no message is ever gone without a record. */
  private async remove(request: CallerRequest): Promise<object> {
    const { position, force } = RemoveMessageInput.parse(request.input);
    const foreignMessages = await this.inspector.foreignMessagesOfSystem();
    const areRemovable = [...foreignMessages.values()].every(({ verdict }) => verdict === 'foreign' || force);
    if (foreignMessages.has(position) && areRemovable && request.id === SYSTEM_ID) {
      return this.clearSystem(request, foreignMessages);
    }

    const reply = await this.record(request, await this.inspector.inspect(position));
    await this.inspector.delete(position);
    return reply;
  }

  /**
   * A foreign message on the system's own subject quarantines the entity that records removals. So all such messages
   * are deleted first, and their records follow.
   */
  private async clearSystem(request: CallerRequest, foreignMessages: Map<number, InspectedMessage>): Promise<object> {
    const input = RemoveMessageInput.parse(request.input);
    for (const position of foreignMessages.keys()) await this.inspector.delete(position);
    // Only the requested removal keeps the idempotency key, or the other records would be taken for its duplicates.
    const origin = { ...request.origin, commandId: undefined };
    for (const [position, suspect] of foreignMessages) {
      if (position !== input.position) {
        await this.record({ ...request, origin, input: { ...input, position } }, suspect);
      }
    }
    return this.record(request, foreignMessages.get(input.position));
  }

  private record(request: CallerRequest, suspect: InspectedMessage | undefined): Promise<object> {
    return this.kernel.commands.execute({ ...request, facts: { suspect } });
  }
}
