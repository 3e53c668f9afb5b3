import { Inject, Injectable } from '@nestjs/common';
import { agentIdOf, conversation, inflate, receive, settle } from '@wakeline/domain';
import type { ConversationRecord, Delivery, Letter, Receipt } from '@wakeline/domain';
import { Blobs, sha256 } from '@wakeline/log';
import { Entities } from './entities.js';
import { Executor, ifRefused } from './executor.js';
import { COURIER } from './origin.js';

function agentOf({ id, agent }: ConversationRecord): string {
  return agent ?? agentIdOf(id, sha256);
}

/** Takes messages from one conversation's agent to another's, in the order that they were sent. */
@Injectable()
export class Letters {
  constructor(
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Blobs) private readonly blobs: Blobs,
  ) {}

  async deliver(id: string): Promise<void> {
    for (;;) {
      const sender = await this.load(id);
      const [letter] = sender?.outbox ?? [];
      if (!sender || !letter) return;
      const input = await this.hand(sender, letter);
      if (input)
        await this.executor.execute({
          kind: conversation,
          id,
          verb: 'settle',
          command: { decide: settle },
          input,
          origin: COURIER,
        });
    }
  }

  /** Nothing, if another replica has settled it meanwhile. */
  private async hand(sender: ConversationRecord, stored: Letter): Promise<Receipt | undefined> {
    const { id: from } = sender;
    const { key, to: id } = stored;
    try {
      const letter = await inflate(conversation.events.told, stored, (ref) =>
        this.blobs.text(conversation.name, from, ref),
      );
      const input: Delivery = { from, agent: agentOf(sender), letter };
      const command = { decide: receive, reads: (): string[] => ['budget', 'senders'] };
      await this.executor.execute({ kind: conversation, id, verb: 'receive', command, input, origin: COURIER });
    } catch (error) {
      const { code, reason = code, message } = ifRefused(error);
      return { letter: key, code, reason, message };
    }
    const receiver = await this.load(id);
    const turn = receiver?.inbox[`${from}.${key}`];
    return receiver && turn !== undefined ? { letter: key, turn, agent: agentOf(receiver) } : undefined;
  }

  private async load(id: string): Promise<ConversationRecord | undefined> {
    return (await this.entities.load(conversation, id))?.state as ConversationRecord | undefined;
  }
}
