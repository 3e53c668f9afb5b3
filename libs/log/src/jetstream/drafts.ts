import { setTimeout as sleep } from 'node:timers/promises';
import type { MsgRequest } from '@nats-io/jetstream';
import { headers, nanos } from '@nats-io/transport-node';
import { DRAFT_SUBJECT_PREFIX, LIVE_DRAFT_SUBJECT_PREFIX, type DraftChunk } from '@wakeline/domain';
import { DraftStore, type StoredChunk } from '../draft-store.js';
import { logUnavailableError, ignoreMissingStream } from '../errors.js';
import type { Log } from './log.js';

const DRAFT_STREAM = 'WAKELINE_DRAFTS';
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_AGE_MS = 3_600_000;
const TIMEOUT_MS = 3000;
/** A stream that has not answered for this long is stuck. An election of a leader takes less time. */
const STUCK_TIMEOUT_MS = 12_000;
const PROBE_INTERVAL_MS = 1000;

/**
 * Keeps the chunks of replies in a stream in NATS's memory, with a subject for each conversation and lease. The stream
 * also republishes each chunk to live readers.
 */
export class JetStreamDraftStore extends DraftStore {
  private stuckCheck: Promise<unknown> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {
    super();
  }

  async write(id: string, chunk: DraftChunk, after: number): Promise<number> {
    const messageHeaders = headers();
    // A rollup makes this chunk replace the earlier chunks on its subject.
    if (chunk.offset === 0) messageHeaders.set('Nats-Rollup', 'sub');
    else messageHeaders.set('Nats-Expected-Last-Subject-Sequence', String(after));

    const publish = async (): Promise<number> => {
      const options = { headers: messageHeaders, timeout: TIMEOUT_MS };
      const reply = await this.log.nats.request(
        `${DRAFT_SUBJECT_PREFIX}${id}.${chunk.lease}`,
        JSON.stringify(chunk),
        options,
      );
      // JetStream's refusal, as when the last chunk is not at `after`, has no sequence.
      return reply.json<{ seq?: number }>().seq ?? 0;
    };

    try {
      // The stream does not exist before the first write, nor after its server restarts.
      return await publish().catch(() => this.createStream().then(publish));
    } catch (error) {
      this.startStuckCheck();
      throw logUnavailableError(error);
    }
  }

  last(id: string, lease = '*'): Promise<StoredChunk | undefined> {
    return this.readChunk({ last_by_subj: `${DRAFT_SUBJECT_PREFIX}${id}.${lease}` });
  }

  after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined> {
    return this.readChunk({ seq: sequence + 1, next_by_subj: `${DRAFT_SUBJECT_PREFIX}${id}.${lease}` } as MsgRequest);
  }

  async purge(id: string, lease = '*'): Promise<void> {
    const filter = `${DRAFT_SUBJECT_PREFIX}${id}.${lease}`;
    try {
      await this.log.manager.streams.purge(DRAFT_STREAM, { filter }).catch(ignoreMissingStream);
    } catch (error) {
      this.startStuckCheck();
      throw error;
    }
  }

  /** One check runs at a time, in the background. If it fails, the next failed write or purge starts another. */
  private startStuckCheck(): void {
    this.stuckCheck ??= this.deleteStreamIfStuck()
      .catch(() => undefined)
      .finally(() => {
        this.stuckCheck = undefined;
      });
  }

  /**
   * A node that restarts has forgotten a stream in memory. If too many nodes restart before they have caught up, the
   * stream never has a leader again. Such a stream is deleted here, and the next write creates a new one.
   */
  private async deleteStreamIfStuck(): Promise<void> {
    const deadlineMs = performance.now() + STUCK_TIMEOUT_MS;
    while (!(await this.isStreamAnswering())) {
      // This throws, and so ends the check, if the log is down too. That is an ordinary outage.
      await this.log.end();
      if (performance.now() > deadlineMs) {
        await this.log.manager.streams.delete(DRAFT_STREAM);
        return;
      }
      await sleep(PROBE_INTERVAL_MS, undefined, { ref: false });
    }
  }

  private isStreamAnswering(): Promise<boolean> {
    return this.last('*').then(
      () => true,
      () => false,
    );
  }

  private createStream(): Promise<unknown> {
    return this.log.manager.streams.add({
      name: DRAFT_STREAM,
      subjects: [`${DRAFT_SUBJECT_PREFIX}>`],
      storage: 'memory',
      num_replicas: this.replicas,
      max_bytes: MAX_BYTES,
      max_age: nanos(MAX_AGE_MS),
      allow_rollup_hdrs: true,
      republish: { src: `${DRAFT_SUBJECT_PREFIX}>`, dest: `${LIVE_DRAFT_SUBJECT_PREFIX}>` },
    });
  }

  private async readChunk(request: MsgRequest): Promise<StoredChunk | undefined> {
    const message = await this.log.manager.streams.getMessage(DRAFT_STREAM, request).catch(ignoreMissingStream);
    return message ? { ...message.json<DraftChunk>(), sequence: message.seq } : undefined;
  }
}
