import { randomBytes } from 'node:crypto';
import { isError } from '@wakeline/domain';
import { logUnavailableError, ignoreMissingStream, writeErrorOf } from '../errors.js';
import type { JetStreamAccess } from './access.js';
import { LOG_STREAM } from './stream.js';

export const RESERVE_STREAM = 'WAKELINE_RESERVE';
const SUBJECT_PREFIX = 'wakeline.internal.reserve.';
/**
 * The key in the log's metadata that marks the store as full. Every service can read it, and a change to the stream
 * makes each service read it again.
 */
const FULL_KEY = 'wakeline.full';

const CHUNK_BYTES = 256 * 1024;
/** JetStream accepts the write that passes its limit, so the reserve must be larger than any one write. */
const MIN_CHUNKS = 4;
const MAX_CHUNKS = 64;
/** Between those bounds the reserve grows with the log, since a larger log has more things to stop. */
const SHARE_OF_LOG = 1 / 20;
/** A store counts as having room again only with this much to spare, or it would be full again at once. */
const SPARE_CHUNKS = 4;

/** Whether the JetStream store is full, so that what room is left is only for stopping, revoking and erasing. */
export async function isStoreFull(client: JetStreamAccess): Promise<boolean> {
  const { config } = await client.manager.streams.info(LOG_STREAM);
  return config.metadata?.[FULL_KEY] === 'true';
}

/** Frees the reserve's room by dropping the ballast, and marks the store as full. */
export async function spendReserve(client: JetStreamAccess): Promise<void> {
  await purge(client, '>');
  await markFull(client, true).catch((error: unknown) => {
    throw logUnavailableError(error);
  });
}

/**
 * Keeps room in the JetStream store, so that stops, revocations and erasures still work when the store is full. The
 * room is held by ballast: filler messages in a stream of their own, which are dropped when the store is full. That
 * needs no knowledge of the store's limit, which NATS does not tell its clients.
 */
export class Reserve {
  constructor(
    private readonly client: JetStreamAccess,
    private readonly replicas: number,
  ) {}

  spend(): Promise<void> {
    return spendReserve(this.client);
  }

  /**
   * Refills the ballast if the store has room for it, and otherwise spends the reserve. It returns whether there is
   * room.
   */
  async replenish(): Promise<boolean> {
    const wasFull = await isStoreFull(this.client);
    try {
      await this.fillBallast();
      // If the ballast needed no refill, only this write shows whether the store has filled up meanwhile.
      await this.write('probe', 1);
      if (wasFull) await this.writeSpareChunks();
    } catch (error) {
      if (!isError(error, 'store_full')) throw error;
      await this.spend();
      return false;
    }

    if (wasFull) {
      await purge(this.client, 'spare.*');
      await markFull(this.client, false);
    }
    return true;
  }

  private async writeSpareChunks(): Promise<void> {
    for (let index = 0; index < SPARE_CHUNKS; index++) await this.write(`spare.${index}`, CHUNK_BYTES);
  }

  private async fillBallast(): Promise<void> {
    const { streams } = this.client.manager;
    const logInfo = await streams.info(LOG_STREAM);
    const chunksForLog = Math.ceil((logInfo.state.bytes * SHARE_OF_LOG) / CHUNK_BYTES);
    const wantedChunks = Math.min(Math.max(MIN_CHUNKS, chunksForLog), MAX_CHUNKS);

    const filter = `${SUBJECT_PREFIX}ballast.*`;
    const info = await streams.info(RESERVE_STREAM, { subjects_filter: filter }).catch(ignoreMissingStream);
    if (!info) await this.createStream();

    const existing = info?.state.subjects ?? {};
    for (let index = 0; index < wantedChunks; index++) {
      const name = `ballast.${index}`;
      if (!existing[SUBJECT_PREFIX + name]) await this.write(name, CHUNK_BYTES);
    }
  }

  /** Each subject keeps one message, so any number of replicas may fill the stream at once. */
  private async createStream(): Promise<void> {
    await this.client.manager.streams.add({
      name: RESERVE_STREAM,
      subjects: [`${SUBJECT_PREFIX}>`],
      storage: 'file',
      num_replicas: this.replicas,
      max_msgs_per_subject: 1,
    });
  }

  /** The bytes are random, so that they take their room on a disk that compresses. */
  private async write(name: string, bytes: number): Promise<void> {
    await this.client.js.publish(SUBJECT_PREFIX + name, randomBytes(bytes)).catch((error: unknown) => {
      throw writeErrorOf(error);
    });
  }
}

async function purge(client: JetStreamAccess, namePattern: string): Promise<void> {
  await client.manager.streams
    .purge(RESERVE_STREAM, { filter: SUBJECT_PREFIX + namePattern })
    .catch(ignoreMissingStream);
}

async function markFull(client: JetStreamAccess, isFull: boolean): Promise<void> {
  if ((await isStoreFull(client)) === isFull) return;
  const { config } = await client.manager.streams.info(LOG_STREAM);
  await client.manager.streams.update(LOG_STREAM, { metadata: { ...config.metadata, [FULL_KEY]: String(isFull) } });
}
