import { Inject, Injectable } from '@nestjs/common';
import { blobRefsIn, conversation, inflate, LIMITS, validate, WakelineError } from '@wakeline/domain';
import type { CloudEvent, Command, ConversationRecord, ConversationSummary } from '@wakeline/domain';
import { Blobs, Drafts } from '@wakeline/log';
import type { z } from 'zod';
import { Entities } from './entities.js';
import { Eraser } from './eraser.js';
import { Executor, type Request } from './executor.js';

interface Reply {
  event: CloudEvent | null;
  entity: ConversationSummary;
}

/** What a conversation's commands need around the executor: their blobs, the stream buffer, and erasure. */
@Injectable()
export class Conversations {
  constructor(
    @Inject(Executor) private readonly executor: Executor,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Blobs) private readonly blobs: Blobs,
    @Inject(Drafts) private readonly drafts: Drafts,
    @Inject(Eraser) private readonly eraser: Eraser,
  ) {}

  async execute(request: Request, command: Command): Promise<object> {
    const { id } = request;
    const { lease } = (this.entities.cached(conversation, id)?.state ?? {}) as Partial<ConversationRecord>;
    const input = command.blobs ? await this.inflated(request, command) : request.input;
    const reply = (await this.executor.execute({ ...request, input })) as Reply;
    if (command === conversation.commands.write) return { ...reply, sequence: await this.write(request, reply) };
    if (reply.entity.state === 'deleted') this.eraser.ask(conversation, id);
    // What this misses, as after a claim through another replica, leaves the buffer by its age.
    const over = reply.event && reply.entity.state !== 'replying' && ((input as { lease?: string }).lease ?? lease?.id);
    if (over) this.drafts.purge(id, over).catch(() => undefined);
    return reply;
  }

  /** The decision, and the limits, then see text wherever it came from. */
  private async inflated(request: Request, command: Command): Promise<unknown> {
    const { id, input } = request;
    const refs = blobRefsIn(input);
    if (refs.length === 0) return input;
    if (refs.reduce((sum, { bytes }) => sum + bytes, 0) > 2 * LIMITS.httpBytes)
      throw new WakelineError('too_large', `The blobs must be at most ${(2 * LIMITS.httpBytes) / 2 ** 20} MiB in all`);
    const state = (await this.entities.load(conversation, id))?.state as ConversationRecord | undefined;
    if (state?.erasure) {
      // They may have been written after its erasure had passed.
      this.eraser.ask(conversation, id);
      return input;
    }
    if (state) request.checkOwner?.(state.owner);
    return validate(command.input, await inflate(input, (ref) => this.blobs.text(conversation.name, id, ref)));
  }

  /** The lease was confirmed just now, so a worker that has lost it streams nothing more. */
  private write({ id, input }: Request, { entity: { openTurns, revision } }: Reply): Promise<number> {
    const { after, ...chunk } = input as z.output<typeof conversation.commands.write.input>;
    return this.drafts.write(id, { ...chunk, turn: openTurns[0] ?? 0, revision }, after);
  }
}
