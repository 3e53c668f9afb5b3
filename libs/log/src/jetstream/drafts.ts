import { setTimeout as sleep } from 'node:timers/promises';
import type { MsgRequest } from '@nats-io/jetstream';
import { headers, nanos } from '@nats-io/transport-node';
import { DRAFT, LIVE_DRAFT, type Chunk } from '@wakeline/domain';
import { DraftStore, type StoredChunk } from '../draft-store.js';
import { logAway, unlessNoStream } from '../errors.js';
import type { Log } from './log.js';

const DRAFT_STREAM = 'WAKELINE_DRAFTS';
const MAX_BYTES = 64 * 1024 * 1024;
const MAX_AGE_MS = 3_600_000;
const TIMEOUT_MS = 3000;
/** Longer than an election takes. */
const STUCK_MS = 12_000;
const PROBE_MS = 1000;

/** Keeps the chunks in a stream in NATS's memory, which also republishes each chunk to live readers. */
export class JetStreamDraftStore extends DraftStore {
  private checking: Promise<unknown> | undefined;

  constructor(
    private readonly log: Log,
    private readonly replicas = 1,
  ) {
    super();
  }

  async write(id: string, chunk: Chunk, after: number): Promise<number> {
    const fields = headers();
    if (chunk.offset === 0) fields.set('Nats-Rollup', 'sub');
    else fields.set('Nats-Expected-Last-Subject-Sequence', String(after));
    const publish = async (): Promise<number> => {
      const options = { headers: fields, timeout: TIMEOUT_MS };
      const reply = await this.log.nats.request(`${DRAFT}${id}.${chunk.lease}`, JSON.stringify(chunk), options);
      return reply.json<{ seq?: number }>().seq ?? 0;
    };
    // A stream in memory is gone after its server restarts.
    return publish()
      .catch(() => this.create().then(publish))
      .catch((error: unknown) => this.checkForStuckStream(logAway(error)));
  }

  last(id: string, lease = '*'): Promise<StoredChunk | undefined> {
    return this.get({ last_by_subj: `${DRAFT}${id}.${lease}` });
  }

  after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined> {
    return this.get({ seq: sequence + 1, next_by_subj: `${DRAFT}${id}.${lease}` } as MsgRequest);
  }

  async purge(id: string, lease = '*'): Promise<void> {
    await this.log.manager.streams
      .purge(DRAFT_STREAM, { filter: `${DRAFT}${id}.${lease}` })
      .catch(unlessNoStream)
      .catch((error: Error) => this.checkForStuckStream(error));
  }

  private checkForStuckStream(error: Error): never {
    this.checking ??= this.dropIfStuck()
      .catch(() => undefined)
      .finally(() => (this.checking = undefined));
    throw error;
  }

  /**
   * A node that restarts has forgotten a stream in memory. If too many do so before they have caught up, it never has a
   * leader again. The next write makes a new one. While the log is away too, this throws, as that is only an outage.
   */
  private async dropIfStuck(): Promise<void> {
    const untilMs = performance.now() + STUCK_MS;
    while ((await this.last('*').catch(() => 'silent')) === 'silent') {
      await this.log.end();
      if (performance.now() > untilMs) return void (await this.log.manager.streams.delete(DRAFT_STREAM));
      await sleep(PROBE_MS, undefined, { ref: false });
    }
  }

  private create(): Promise<unknown> {
    return this.log.manager.streams.add({
      name: DRAFT_STREAM,
      subjects: [`${DRAFT}>`],
      storage: 'memory',
      num_replicas: this.replicas,
      max_bytes: MAX_BYTES,
      max_age: nanos(MAX_AGE_MS),
      allow_rollup_hdrs: true,
      republish: { src: `${DRAFT}>`, dest: `${LIVE_DRAFT}>` },
    });
  }

  private async get(request: MsgRequest): Promise<StoredChunk | undefined> {
    const message = await this.log.manager.streams.getMessage(DRAFT_STREAM, request).catch(unlessNoStream);
    return message ? { ...message.json<Chunk>(), sequence: message.seq } : undefined;
  }
}
