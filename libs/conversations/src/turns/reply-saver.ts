import { conversation as conversationKind, extractBlobs, isError, jsonBytes, uploadBlob } from '@wakeline/domain';
import { AgentError, elapsedMs, logAgentError, sha256, type Lease, type WorkerContext } from '@wakeline/worker';
import pRetry from 'p-retry';
import type { DraftWriter } from './draft-writer.js';
import type { TurnReport } from './turn-report.js';

/** After this many retries, the reply is listed as unsaved, and the waits between further retries stop growing. */
const RETRIES_BEFORE_UNSAVED = 3;
const MAX_UNSAVED_REPLIES = 100;
/** A longer reply goes through the draft store, since one command could not hold it. */
const MAX_INLINE_REPLY_BYTES = 256 * 1024;

/** A model's reply that a worker has not been able to store in the log. */
export interface UnsavedReply {
  conversation: string;
  turn: number;
  text: string;
  at: string;
  error: string;
}

/** A turn's reply, ready to be saved under the turn's lease. */
interface FinishedReply {
  lease: Lease;
  turn: number;
  draft: DraftWriter;
  report: TurnReport;
}

/**
 * Stores models' replies in the log, with the command `finish`, and retries when that fails. A reply that still can't
 * be stored is kept in memory, where an operator can fetch it.
 */
export class ReplySaver {
  /** The oldest reply comes first. */
  readonly unsavedByLease = new Map<string, UnsavedReply>();

  constructor(private readonly context: WorkerContext) {}

  /**
   * Tries to save a reply for as long as its lease lasts, and returns whether the reply was saved. `onUnsaved` is
   * called when the reply is listed as unsaved, after which the retries continue.
   */
  async save(reply: FinishedReply, onUnsaved: () => void): Promise<boolean> {
    const { saveBackoffMs } = this.context.limits;
    const { signal } = reply.lease;
    const startedMs = performance.now();
    const retryOptions = {
      signal,
      retries: Infinity,
      minTimeout: saveBackoffMs,
      maxTimeout: saveBackoffMs * 2 ** (RETRIES_BEFORE_UNSAVED - 1),
    };

    // The result is kept outside p-retry, which throws if the signal aborts during an attempt that succeeds. That can
    // well happen, because a successful save ends the lease.
    let isSaved = false;
    try {
      await pRetry(async (attemptNumber) => {
        isSaved = await this.attemptSave(reply, { failures: attemptNumber - 1, startedMs, onUnsaved });
      }, retryOptions);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    return isSaved;
  }

  /** Drops the unsaved replies of a conversation that was deleted. */
  forgetConversation(conversationId: string): void {
    for (const [leaseId, reply] of this.unsavedByLease) {
      if (reply.conversation === conversationId) this.unsavedByLease.delete(leaseId);
    }
  }

  /**
   * Returns whether the reply was saved, or throws if another attempt may help. `failures` counts the earlier attempts.
   */
  private async attemptSave(
    reply: FinishedReply,
    { failures, startedMs, onUnsaved }: { failures: number; startedMs: number; onUnsaved: () => void },
  ): Promise<boolean> {
    const { logger } = this.context;
    const { lease, turn } = reply;
    const conversation = lease.entityId;

    try {
      const messageCount = await this.sendFinish(reply, { isRetry: failures > 0 });
      this.unsavedByLease.delete(lease.id);
      logger.info({ conversation, turn, messageCount, failures, durationMs: elapsedMs(startedMs) }, 'saved a turn');
      return true;
    } catch (cause) {
      if (lease.endIfLost(cause)) return false;

      const error = AgentError.from(cause, 'PERSISTENCE_FAILED', 'The reply could not be saved');
      if (failures < RETRIES_BEFORE_UNSAVED) {
        logger.warn({ conversation, turn, error: error.message }, 'will retry a save');
        throw error;
      }
      if (failures === RETRIES_BEFORE_UNSAVED) {
        this.listAsUnsaved(reply, error);
        onUnsaved();
      }
      if (!isError(cause, 'validation')) throw error;

      // No retry would make an invalid reply valid, and the conversation must not stay busy.
      await this.failTurn(lease, error);
      return false;
    }
  }

  /** Sends the command `finish`, and returns how many messages the conversation then has. */
  private async sendFinish(
    { lease, draft, report }: FinishedReply,
    { isRetry }: { isRetry: boolean },
  ): Promise<number> {
    const { conversations } = this.context.client;
    const conversationId = lease.entityId;

    const isTooLongForCommand = jsonBytes(draft.text) > MAX_INLINE_REPLY_BYTES;
    if (isTooLongForCommand) await draft.flush({ fromStart: isRetry });
    const textFields = isTooLongForCommand ? { written: draft.text.length } : { text: draft.text };

    // Other long fields, such as the model's reasoning, are uploaded as blobs, and the command only names them.
    const fullInput = { ...report, lease: lease.id, ...textFields };
    const input = await extractBlobs(conversationKind.commands.finish.input, fullInput, (text) =>
      uploadBlob(text, sha256, (part) =>
        conversations.upload(conversationId, { ...part, lease: lease.id }, { retryMs: 0 }),
      ),
    );

    // The request has no signal, or a heartbeat that finds the turn ended by this very command would abort the request.
    const { entity } = await conversations.finish(conversationId, input, { retryMs: 0, idempotencyKey: lease.id });
    return entity.messageCount;
  }

  private listAsUnsaved({ lease, turn, draft }: FinishedReply, error: AgentError): void {
    const conversation = lease.entityId;
    const at = new Date().toISOString();
    this.unsavedByLease.set(lease.id, { conversation, turn, text: draft.text, at, error: error.message });
    if (this.unsavedByLease.size > MAX_UNSAVED_REPLIES) {
      const [oldestLeaseId = ''] = this.unsavedByLease.keys();
      this.unsavedByLease.delete(oldestLeaseId);
    }

    const message = `${error.message}. The worker keeps the reply, and continues to try`;
    const loggedError = new AgentError(error.reason, message, { cause: error.cause });
    logAgentError(this.context.logger, conversation, 'save a reply', loggedError);
  }

  /** Ends the turn as failed, without its reply. */
  private async failTurn(lease: Lease, { reason }: AgentError): Promise<void> {
    const error = { reason, message: 'The reply could not be saved. Its worker keeps it, and you can retry the turn' };
    await this.context.client.conversations
      .finish(lease.entityId, { lease: lease.id, outcome: 'failed', error }, { retryMs: 0 })
      .catch(() => undefined);
  }
}
