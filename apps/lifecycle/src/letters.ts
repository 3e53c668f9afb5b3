import { Inject, Injectable } from '@nestjs/common';
import {
  agentIdOf,
  conversation,
  EARLY_REFUSALS,
  inflate,
  readChange,
  receive,
  recordRefusal,
  settle,
  WakelineError,
} from '@wakeline/domain';
import type { ConversationChange, ConversationRecord, Delivery, Letter, Receipt } from '@wakeline/domain';
import { BlobStore, Log, logSubject, parseEntry, sha256 } from '@wakeline/log';
import { LRUCache } from 'lru-cache';
import { Entities } from './entities.js';
import { Executor, ifRefused } from './executor.js';
import { COURIER } from './origin.js';
import type { Request } from './task.js';

function agentOf({ id, agent }: ConversationRecord): string {
  return agent ?? agentIdOf(id, sha256);
}

/** Takes messages from one conversation's agent to another's, in the order that they were sent. */
@Injectable()
export class Letters {
  /** The receipts that this replica has just written. Without them, each sender of a burst would read the whole burst from the log. */
  private readonly recentReceipts = new LRUCache<string, Receipt>({ max: 10_000, ttl: 60_000 });

  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(BlobStore) private readonly blobs: BlobStore,
  ) {}

  async deliver(id: string): Promise<void> {
    for (;;) {
      const sender = await this.load(id);
      const [letter] = sender?.outbox ?? [];
      if (!sender || !letter) return;
      const input = await this.hand(sender, letter);
      if (!input) continue;
      const command = { decide: settle };
      const reply = await this.executor.execute({
        kind: conversation,
        id,
        verb: 'settle',
        command,
        input,
        origin: COURIER,
      });
      // With no event, another replica settled the message first, and its receipt is the one that counts.
      if ('event' in reply && reply.event) this.recentReceipts.set(`${id} ${letter.key}`, input);
    }
  }

  /** Leaves an event in the sender's history if `tell` refused a message before storing it. */
  async recordRefusal({ id, input: given, origin }: Request, error: unknown): Promise<void> {
    if (!(error instanceof WakelineError) || !EARLY_REFUSALS.includes(error.reason ?? '')) return;
    const { to, lease } = given as { to: string; lease?: string };
    const input = { to, lease, code: error.code, reason: error.reason, message: error.message };
    // A key of its own records repeats once, and leaves the caller's key free for a retry that succeeds.
    const commandId = origin.commandId && sha256(`refused ${origin.commandId}`);
    const command = { decide: recordRefusal };
    await this.executor
      .execute({ kind: conversation, id, verb: 'refuse', command, input, origin: { ...origin, commandId } })
      .catch(ifRefused);
  }

  /** What became of a message that was stored by this position, if that is known yet. */
  async receiptOf(id: string, letter: string | undefined, position: number): Promise<Receipt | undefined> {
    const kept = (await this.load(id))?.receipts.find((receipt) => receipt.letter === letter);
    if (kept) return kept;
    const recent = this.recentReceipts.get(`${id} ${letter}`);
    if (recent) return recent;
    // The state keeps only the last few receipts, which a burst of messages outruns.
    for await (const entry of this.log.walk(logSubject(conversation.name, id), position)) {
      const event = parseEntry(entry)?.event;
      const change = event && readChange(conversation.name, event);
      if (typeof change !== 'object') continue;
      const { name, data } = change as ConversationChange;
      if ((name === 'delivered' || name === 'refused') && data.letter === letter) return data;
    }
    return undefined;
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
