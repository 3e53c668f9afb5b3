import { conversation as kind, deflate, isError, jsonBytes } from '@wakeline/domain';
import { pause } from '@wakeline/sdk';
import { AgentError, elapsedMs, logError, upload, type WorkerContext } from '@wakeline/worker';
import type { DraftWriter } from './draft-writer.js';
import type { TurnLease } from './lease.js';
import type { Report } from './report.js';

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

/** Ends turns in the log, and keeps the replies that it could not store there. */
export class Saver {
  /** By lease, oldest first. */
  readonly unsaved = new Map<string, UnsavedReply>();

  constructor(private readonly context: WorkerContext) {}

  /** Tries for as long as the lease lasts, and says whether the turn ended as reported. */
  async save(lease: TurnLease, draft: DraftWriter, report: Report, onUnsaved: () => void): Promise<boolean> {
    const { limits, logger } = this.context;
    const { conversation, grant, signal } = lease;
    const beganMs = performance.now();
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        const messageCount = await this.finish(lease, draft, report, failures > 0);
        this.unsaved.delete(grant.lease);
        logger.info(
          { conversation, turn: grant.turn, messageCount, failures, durationMs: elapsedMs(beganMs) },
          'saved a turn',
        );
        return true;
      } catch (cause) {
        if (lease.endsWith(cause)) break;
        const error = AgentError.from(cause, 'PERSISTENCE_FAILED', 'The reply could not be saved');
        if (failures < RETRIES)
          logger.warn({ conversation, turn: grant.turn, error: error.message }, 'will retry a save');
        if (failures === RETRIES) {
          this.keep(lease, draft.text, error);
          onUnsaved();
        }
        // No retry would help, and the conversation must not stay busy.
        if (failures >= RETRIES && isError(cause, 'validation')) return this.giveUp(lease, error);
      }
      await pause(limits.saveBackoffMs * 2 ** Math.min(failures, RETRIES - 1), signal);
    }
    return false;
  }

  forget(conversation: string): void {
    for (const [lease, reply] of this.unsaved) if (reply.conversation === conversation) this.unsaved.delete(lease);
  }

  private async finish(lease: TurnLease, draft: DraftWriter, report: Report, again: boolean): Promise<number> {
    const { conversation, grant } = lease;
    const long = jsonBytes(draft.text) > INLINE_REPLY_BYTES;
    if (long) await draft.flush(again);
    const { conversations } = this.context.client;
    const whole = { ...report, lease: grant.lease, ...(long ? { written: draft.text.length } : { text: draft.text }) };
    const input = await deflate(kind.commands.finish.input, whole, (text) =>
      upload(text, (part) => conversations.upload(conversation, { ...part, lease: grant.lease }, { retryMs: 0 })),
    );
    // It takes no signal: a heartbeat that finds the turn ended by this very command must not cut it short.
    const options = { retryMs: 0, idempotencyKey: grant.lease };
    return (await conversations.finish(conversation, input, options)).entity.messageCount;
  }

  private keep({ conversation, grant }: TurnLease, text: string, error: AgentError): void {
    const at = new Date().toISOString();
    this.unsaved.set(grant.lease, { conversation, turn: grant.turn, text, at, error: error.message });
    if (this.unsaved.size > MAX_UNSAVED) this.unsaved.delete(this.unsaved.keys().next().value as string);
    const kept = new AgentError(error.reason, `${error.message}. The worker keeps it, and goes on trying`, {
      cause: error.cause,
    });
    logError(this.context.logger, conversation, 'save a reply', kept);
  }

  private async giveUp({ conversation, grant }: TurnLease, { reason }: AgentError): Promise<false> {
    const error = { reason, message: 'The reply could not be saved. Its worker keeps it, and you can retry the turn' };
    await this.context.client.conversations
      .finish(conversation, { lease: grant.lease, outcome: 'failed', error }, { retryMs: 0 })
      .catch(() => undefined);
    return false;
  }
}
