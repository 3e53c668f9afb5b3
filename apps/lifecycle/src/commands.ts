import {
  blobBytesIn,
  blobRefsIn,
  catchRefusal,
  inlineBlobs,
  isDeleted,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { CloudEvent, Command, CommandResult, Effects, Kind } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import type { Eraser } from './effects/eraser.js';
import type { OutboxDispatcher } from './effects/outbox-dispatcher.js';
import type { CommandRequest } from './write/request.js';
import { MAX_BLOB_BYTES, type BlobPart, type Uploads } from './write/uploads.js';
import type { Writer } from './write/writer.js';

/** A request for one of a kind's declared commands. */
export interface CallerRequest extends CommandRequest {
  command: Command;
}

/** What a command answers. `event` is null if the command changed nothing. */
export interface Reply {
  position: number;
  revision: number;
  event: CloudEvent | null;
  entity: object;
  /** For a command that waits for its outbox, the log's position when the outbox had been delivered. */
  reached?: number;
}

interface Dependencies {
  writer: Writer;
  uploads: Uploads;
  effects: Effects;
  outboxes: OutboxDispatcher;
  eraser: Eraser;
}

/**
 * Carries out a caller's command. It prepares the command's blobs, has the writer store its events, and then starts the
 * effects that the kind declares: its own hook, an erasure, or the delivery of its outbox.
 */
export class Commands {
  constructor(private readonly dependencies: Dependencies) {}

  async execute(request: CallerRequest): Promise<Reply> {
    const { effects, outboxes, eraser } = this.dependencies;
    const { kind, id, command } = request;
    const result = await this.write(request);
    const { position, revision, event, state } = result;
    const reply: Reply = { position, revision, event, entity: kind.summarize(state, Date.now()) };

    if (command.isUpload) await this.storeUpload(request);
    await kind.afterCommand?.(result, effects);
    if (isDeleted(kind, state)) await eraser.begin(kind, id);
    if (command.waitsForOutbox) reply.reached = await outboxes.dispatch(kind, id);
    else if (event && kind.outbox?.pendingItems(state).length) outboxes.wake(kind, id);

    return { ...reply, ...(await command.replyFields?.of(result, effects)) };
  }

  private async write(request: CallerRequest): Promise<CommandResult> {
    const { writer, effects } = this.dependencies;
    const { kind, id, command } = request;
    // A long text in the input may arrive as a blob's reference. A command declares whether its decision takes the
    // references (`refs`), or the blobs' texts (`text`).
    if (command.blobs === 'refs') await this.requireBlobs(request);
    const withText = command.blobs === 'text' ? await this.withBlobText(request) : request;
    try {
      return await writer.execute(withText);
    } catch (error) {
      await this.recordRefusal(request, error);
      // A decision on a stale cache may have stored a blob after another replica's erasure had passed.
      if (command.blobs) this.eraseAgainIfDeleted(kind, id, effects.cachedState(kind, id));
      throw error;
    }
  }

  private async requireBlobs({ kind, id, command, input }: CallerRequest): Promise<void> {
    const refs = blobRefsIn(command.input, input);
    for (const ref of refs) await this.dependencies.uploads.require(kind, id, ref);
  }

  /**
   * Replaces each blob reference in the input with the blob's text. The decision and the limits then see text, however
   * it was sent.
   */
  private async withBlobText(request: CallerRequest): Promise<CallerRequest> {
    const { effects } = this.dependencies;
    const { kind, id, command, input } = request;
    const schema = command.input;
    if (blobRefsIn(schema, input).length === 0) return request;
    if (blobBytesIn(schema, input) > MAX_BLOB_BYTES) {
      throw new WakelineError('too_large', `The blobs must be at most ${MAX_BLOB_BYTES / 2 ** 20} MiB in all`);
    }

    const state = await effects.load(kind, id);
    // The blobs may have been uploaded after the erasure had passed. The writer refuses the command.
    if (this.eraseAgainIfDeleted(kind, id, state)) return request;
    if (state !== undefined && kind.ownerOf) request.checkOwner?.(kind.ownerOf(state));
    const inflated = await inlineBlobs(schema, input, (ref) => effects.readBlobText(kind, id, ref));
    return { ...request, input: validate(schema, inflated) };
  }

  private async storeUpload({ kind, id, input }: CallerRequest): Promise<void> {
    const { uploads, effects } = this.dependencies;
    try {
      await uploads.store(kind, id, input as BlobPart);
    } finally {
      // The entity may have been deleted and erased since the decision, and before this part was stored.
      if (kind.erasure) this.eraseAgainIfDeleted(kind, id, await effects.load(kind, id));
    }
  }

  /**
   * Queues another erasure of a deleted entity, which catches a blob that was stored too late for the first. It returns
   * whether the entity is deleted.
   */
  private eraseAgainIfDeleted(kind: Kind, id: string, state: unknown): boolean {
    if (state === undefined || !isDeleted(kind, state)) return false;
    this.dependencies.eraser.eraseAgain(kind, id);
    return true;
  }

  /** Some commands declare that certain refusals leave an event in the entity's history. */
  private async recordRefusal({ kind, id, command, input, origin }: CallerRequest, error: unknown): Promise<void> {
    const rules = command.recordsRefusal;
    if (!(error instanceof WakelineError) || !rules?.reasons.includes(error.reason ?? '')) return;
    // The record has an idempotency key of its own. So a duplicate is recorded once, and the caller's key stays free
    // for a retry that succeeds.
    const commandId = origin.commandId && sha256(`refused ${origin.commandId}`);
    const record: CommandRequest['command'] = {
      decide: (state, _, context) => rules.decide(state, { input, error }, context),
    };
    await this.dependencies.writer
      .execute({ kind, id, verb: 'refuse', command: record, input, origin: { ...origin, commandId } })
      .catch(catchRefusal);
  }
}
