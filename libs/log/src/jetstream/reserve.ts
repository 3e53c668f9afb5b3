import { randomBytes } from 'node:crypto';
import { isError } from '@wakeline/domain';
import { logAway, unlessNoStream, writeFailure } from '../errors.js';
import type { Client } from './client.js';
import { STREAM } from './stream.js';

const RESERVE_STREAM = 'WAKELINE_RESERVE';
const SUBJECTS = 'wakeline.internal.reserve.';
/** In the log's metadata, where every service can read it. A change there also makes each of them look again. */
const FULL_KEY = 'wakeline.full';

const CHUNK_BYTES = 256 * 1024;
/** JetStream takes the write that passes its limit, so the reserve must be larger than any one write. */
const MIN_CHUNKS = 4;
const MAX_CHUNKS = 64;
/** Between those bounds the reserve grows with the log, since a larger log has more things to stop. */
const SHARE_OF_LOG = 1 / 20;
/** A store counts as having room again only with this much to spare, or it would be full again at once. */
const SPARE_CHUNKS = 4;

/** Whether the JetStream store is full, so that what room is left is only for stopping, revoking and erasing. */
export async function isStoreFull(client: Client): Promise<boolean> {
  const { config } = await client.manager.streams.info(STREAM);
  return config.metadata?.[FULL_KEY] === 'true';
}

/** Drops the ballast, and marks the store as full. */
export async function spendReserve(client: Client): Promise<void> {
  await purge(client, '>');
  await markFull(client, true).catch((error: unknown) => {
    throw logAway(error);
  });
}

/**
 * Room that is kept in the JetStream store by filling it with ballast. When the store is full, the ballast is dropped.
 * That needs no knowledge of the store's limit, which NATS does not tell its clients.
 */
export class Reserve {
  constructor(
    private readonly client: Client,
    private readonly replicas: number,
  ) {}

  spend(): Promise<void> {
    return spendReserve(this.client);
  }

  /** Makes the ballast whole if the store has room for that, and otherwise spends it. It returns whether there is room. */
  async replenish(): Promise<boolean> {
    const wasFull = await isStoreFull(this.client);
    try {
      await this.fill();
      // This write also shows whether a store with whole ballast has filled meanwhile.
      await this.write('probe', 1);
      for (let index = 0; wasFull && index < SPARE_CHUNKS; index++) await this.write(`spare.${index}`, CHUNK_BYTES);
    } catch (error) {
      if (!isError(error, 'store_full')) throw error;
      await this.spend();
      return false;
    }
    if (!wasFull) return true;
    await purge(this.client, 'spare.*');
    await markFull(this.client, false);
    return true;
  }

  private async fill(): Promise<void> {
    const { streams } = this.client.manager;
    const logBytes = (await streams.info(STREAM)).state.bytes;
    const wanted = Math.min(Math.max(MIN_CHUNKS, Math.ceil((logBytes * SHARE_OF_LOG) / CHUNK_BYTES)), MAX_CHUNKS);
    const info = await streams.info(RESERVE_STREAM, { subjects_filter: `${SUBJECTS}ballast.*` }).catch(unlessNoStream);
    if (!info) await this.create();
    for (let index = 0; index < wanted; index++)
      if (!info?.state.subjects?.[`${SUBJECTS}ballast.${index}`]) await this.write(`ballast.${index}`, CHUNK_BYTES);
  }

  /** Each subject keeps one message, so any number of replicas may fill it at once. */
  private async create(): Promise<void> {
    await this.client.manager.streams.add({
      name: RESERVE_STREAM,
      subjects: [`${SUBJECTS}>`],
      storage: 'file',
      num_replicas: this.replicas,
      max_msgs_per_subject: 1,
    });
  }

  /** The bytes are random, so that they take their room on a disk that compresses. */
  private async write(name: string, bytes: number): Promise<void> {
    await this.client.js.publish(SUBJECTS + name, randomBytes(bytes)).catch((error: unknown) => {
      throw writeFailure(error);
    });
  }
}

async function purge(client: Client, names: string): Promise<void> {
  await client.manager.streams.purge(RESERVE_STREAM, { filter: SUBJECTS + names }).catch(unlessNoStream);
}

async function markFull(client: Client, isFull: boolean): Promise<void> {
  if ((await isStoreFull(client)) === isFull) return;
  const { metadata } = (await client.manager.streams.info(STREAM)).config;
  await client.manager.streams.update(STREAM, { metadata: { ...metadata, [FULL_KEY]: String(isFull) } });
}
