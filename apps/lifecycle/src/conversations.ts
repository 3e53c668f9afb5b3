import { Inject, Injectable } from '@nestjs/common';
import {
  blobBytesIn,
  blobRefsIn,
  conversation,
  findKind,
  inflate,
  LIMITS,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { CloudEvent, Command, ConversationRecord, ConversationSummary, Owned } from '@wakeline/domain';
import { BlobStore, DraftStore } from '@wakeline/log';
import type { z } from 'zod';
import { Courier } from './courier.js';
import { Entities } from './entities.js';
import { Eraser } from './eraser.js';
import { Executor } from './executor.js';
import type { Request } from './task.js';
import { JobConversations } from './job-conversations.js';
import { Jobs } from './jobs.js';
import { Letters } from './letters.js';
import { Uploads } from './uploads.js';

interface Reply {
  position: number;
  event: CloudEvent | null;
  entity: ConversationSummary;
  letter?: string;
}

/** What the commands of conversations, and of the kinds that use them, need around the executor. */
@Injectable()
export class Conversations {
  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(BlobStore) private readonly blobs: BlobStore,
    @Inject(DraftStore) private readonly drafts: DraftStore,
    @Inject(Eraser) private readonly eraser: Eraser,
    @Inject(Courier) private readonly courier: Courier,
    @Inject(Jobs) private readonly jobs: Jobs,
    @Inject(JobConversations) private readonly jobConversations: JobConversations,
    @Inject(Letters) private readonly letters: Letters,
    @Inject(Uploads) private readonly uploads: Uploads,
  ) {}

  async execute(request: Request, command: Command): Promise<object> {
    const { kind, id } = request;
    const { lease } = (this.entities.cached(kind, id)?.state ?? {}) as Partial<ConversationRecord>;
    const input = command.blobs ? await this.inflated(request, command) : request.input;
    const run = (): Promise<object> => this.executor.execute({ ...request, input });
    const reply = (await this.jobs.around(kind, id, run).catch(async (error: unknown) => {
      if (command === conversation.commands.tell) await this.letters.recordRefusal(request, error);
      // Decided on a stale cache, it may have stored a blob after another replica's erasure had passed.
      const { erasure } = (this.entities.cached(kind, id)?.state ?? {}) as Partial<Owned>;
      if (erasure && command.blobs) this.eraser.ask(kind, id);
      throw error;
    })) as Reply;
    if (command === conversation.commands.write) return { ...reply, sequence: await this.write(request, reply) };
    if (command === conversation.commands.upload) await this.upload(request);
    if (reply.entity.state === 'deleted') {
      // The eraser does this too, but may have others to erase first, and until then their text could be read.
      await this.jobConversations.deleteAll(kind, id).finally(() => this.eraser.ask(kind, id));
    }
    if (kind !== conversation) return command.adds ? { ...reply, reached: await this.courier.carry(kind, id) } : reply;
    if (command === conversation.commands.tell) return this.told(id, reply);
    // What this misses, as after a claim through another replica, leaves the buffer by its age.
    const over = reply.event && reply.entity.state !== 'replying' && ((input as { lease?: string }).lease ?? lease?.id);
    if (over) this.drafts.purge(id, over).catch(() => undefined);
    const { outbox = [], serves } = (this.entities.cached(kind, id)?.state ?? {}) as Partial<ConversationRecord>;
    if (reply.event && outbox.length > 0) this.courier.ask(kind, id);
    if (reply.event && serves && reply.entity.state === 'idle') this.courier.ask(findKind(serves.kind), serves.id);
    return reply;
  }

  /** The attempt is in the log whatever the answer is. */
  private async told(id: string, reply: Reply): Promise<object> {
    const reached = await this.courier.carry(conversation, id);
    const receipt = await this.letters.receiptOf(id, reply.letter, reply.position);
    if (receipt && 'code' in receipt) throw new WakelineError(receipt.code, receipt.message, receipt);
    return { ...reply, reached, turn: receipt?.turn };
  }

  /** The decision, and the limits, then see text wherever it came from. */
  private async inflated(request: Request, command: Command): Promise<unknown> {
    const { kind, id, input } = request;
    if (blobRefsIn(command.input, input).length === 0) return input;
    if (blobBytesIn(command.input, input) > 2 * LIMITS.httpBytes)
      throw new WakelineError('too_large', `The blobs must be at most ${(2 * LIMITS.httpBytes) / 2 ** 20} MiB in all`);
    const state = (await this.entities.load(kind, id))?.state as Pick<Owned, 'owner' | 'erasure'> | undefined;
    if (state?.erasure) {
      // They may have been written after its erasure had passed.
      this.eraser.ask(kind, id);
      return input;
    }
    if (state) request.checkOwner?.(state.owner);
    return validate(command.input, await inflate(command.input, input, (ref) => this.blobs.text(kind.name, id, ref)));
  }

  private async upload(request: Request): Promise<void> {
    const { kind, id } = request;
    try {
      await this.uploads.store(request);
    } finally {
      // A deletion since the lease was confirmed may have been erased before this part was stored.
      const state = (await this.entities.load(kind, id))?.state as ConversationRecord | undefined;
      if (state?.erasure) this.eraser.ask(kind, id);
    }
  }

  /** The lease was confirmed just now, so a worker that has lost it streams nothing more. */
  private write({ id, input }: Request, { entity: { openTurns, revision } }: Reply): Promise<number> {
    const { after, ...chunk } = input as z.output<typeof conversation.commands.write.input>;
    return this.drafts.write(id, { ...chunk, turn: openTurns[0] ?? 0, revision }, after);
  }
}
