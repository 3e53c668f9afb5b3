import { conversation as kind, deflate, isError, jsonBytes, uploadBlob } from '@wakeline/domain';
import { AgentError, elapsedMs, logError, sha256, type Lease, type WorkerContext } from '@wakeline/worker';
import pRetry from 'p-retry';
import type { DraftWriter } from './draft-writer.js';
import type { Report } from './report.js';

/** After this many retries, the reply is listed as unsaved and the waits stop growing. */
const RETRIES = 3;
const MAX_UNSAVED = 100;
/** A longer reply goes through the stream buffer, since one command could not hold it. */
const INLINE_REPLY_BYTES = 256 * 1024;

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
  report: Report;
}

/** Ends turns in the log, and keeps the replies that it could not store there. */
export class Saver {
  /** By lease, oldest first. */
  readonly unsaved = new Map<string, UnsavedReply>();

  constructor(private readonly context: WorkerContext) {}

  /** Tries for as long as the lease lasts, and says whether the turn ended as reported. */
  async save(reply: FinishedReply, onUnsaved: () => void): Promise<boolean> {
    const { limits, logger } = this.context;
    const { lease, turn } = reply;
    const conversation = lease.entityId;
    const beganMs = performance.now();

    /** Returns whether the reply was saved, and throws to be called again. */
    const attempt = async (attemptNumber: number): Promise<boolean> => {
      const failures = attemptNumber - 1;
      try {
        const messageCount = await this.finish(reply, failures > 0);
        this.unsaved.delete(lease.id);
        logger.info({ conversation, turn, messageCount, failures, durationMs: elapsedMs(beganMs) }, 'saved a turn');
        return true;
      } catch (cause) {
        if (lease.endIfLost(cause)) return false;
        const error = AgentError.from(cause, 'PERSISTENCE_FAILED', 'The reply could not be saved');
        if (failures < RETRIES) logger.warn({ conversation, turn, error: error.message }, 'will retry a save');
        if (failures === RETRIES) {
          this.keep(reply, error);
          onUnsaved();
        }
        // No retry would help, and the conversation must not stay busy.
        if (failures >= RETRIES && isError(cause, 'validation')) return this.giveUp(lease, error);
        throw error;
      }
    };

    // p-retry throws if the signal aborts during an attempt that succeeds, and a save does end the lease.
    let isSaved = false;
    await pRetry(async (attemptNumber) => (isSaved = await attempt(attemptNumber)), {
      signal: lease.signal,
      retries: Infinity,
      minTimeout: limits.saveBackoffMs,
      maxTimeout: limits.saveBackoffMs * 2 ** (RETRIES - 1),
    }).catch((error: unknown) => {
      if (!lease.signal.aborted) throw error;
    });
    return isSaved;
  }

  forget(conversation: string): void {
    for (const [lease, reply] of this.unsaved) if (reply.conversation === conversation) this.unsaved.delete(lease);
  }

  private async finish({ lease, draft, report }: FinishedReply, again: boolean): Promise<number> {
    const conversation = lease.entityId;
    const long = jsonBytes(draft.text) > INLINE_REPLY_BYTES;
    if (long) await draft.flush(again);
    const { conversations } = this.context.client;
    const whole = { ...report, lease: lease.id, ...(long ? { written: draft.text.length } : { text: draft.text }) };
    const input = await deflate(kind.commands.finish.input, whole, (text) =>
      uploadBlob(text, sha256, (part) =>
        conversations.upload(conversation, { ...part, lease: lease.id }, { retryMs: 0 }),
      ),
    );
    // It takes no signal: a heartbeat that finds the turn ended by this very command must not cut it short.
    const options = { retryMs: 0, idempotencyKey: lease.id };
    return (await conversations.finish(conversation, input, options)).entity.messageCount;
  }

  private keep({ lease, turn, draft }: FinishedReply, error: AgentError): void {
    const conversation = lease.entityId;
    const at = new Date().toISOString();
    this.unsaved.set(lease.id, { conversation, turn, text: draft.text, at, error: error.message });
    if (this.unsaved.size > MAX_UNSAVED) this.unsaved.delete(this.unsaved.keys().next().value as string);
    const kept = new AgentError(error.reason, `${error.message}. The worker keeps it, and goes on trying`, {
      cause: error.cause,
    });
    logError(this.context.logger, conversation, 'save a reply', kept);
  }

  private async giveUp(lease: Lease, { reason }: AgentError): Promise<false> {
    const error = { reason, message: 'The reply could not be saved. Its worker keeps it, and you can retry the turn' };
    await this.context.client.conversations
      .finish(lease.entityId, { lease: lease.id, outcome: 'failed', error }, { retryMs: 0 })
      .catch(() => undefined);
    return false;
  }
}
