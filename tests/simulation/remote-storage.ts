import { isError, type DraftChunk, type Kind } from '@wakeline/domain';
import { BlobStore, DraftStore, EventStore, logUnavailableError, SnapshotStore } from '@wakeline/log';
import type { AppendResult, Entity, Entry, Storage, StoredChunk } from '@wakeline/log';
import { sleep } from '@wakeline/sdk';

const FOLLOW_POLL_MS = 250;

/** Runs `work` on the shared storage, across the simulated network. It rejects with `timeout` if no answer comes. */
export type StorageRequest = <Answer>(work: (storage: Storage) => Promise<Answer>) => Promise<Answer>;

/**
 * One simulated replica's connection to the shared storage. Every call crosses the network, and so may get no answer.
 * Each store then does what its contract says: an append is `unclear`, a snapshot is treated as missing because it is
 * only a cache, and any other call throws `log_away`.
 */
export function remoteStorage(request: StorageRequest): Storage {
  const requestOrFail: StorageRequest = (work) =>
    request(work).catch((error: unknown) => {
      throw isError(error, 'timeout') ? logUnavailableError(error) : error;
    });
  return {
    events: new RemoteEventStore(requestOrFail),
    snapshots: new RemoteSnapshotStore(request),
    blobs: new RemoteBlobStore(requestOrFail),
    drafts: new RemoteDraftStore(requestOrFail),
    scrub: (position) => requestOrFail((storage) => storage.scrub(position)),
  };
}

class RemoteEventStore extends EventStore {
  constructor(private readonly request: StorageRequest) {
    super();
  }

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult> {
    try {
      return await this.request(({ events }) => events.append(subject, bodies, expected));
    } catch (error) {
      if (isError(error, 'log_away')) return 'unclear';
      throw error;
    }
  }

  at(position: number): Promise<Entry | undefined> {
    return this.request(({ events }) => events.at(position));
  }

  after(position: number, filter?: string): Promise<Entry | undefined> {
    return this.request(({ events }) => events.after(position, filter));
  }

  last(filter?: string): Promise<Entry | undefined> {
    return this.request(({ events }) => events.last(filter));
  }

  idsOf(kind: string): Promise<string[]> {
    return this.request(({ events }) => events.idsOf(kind));
  }

  /** This polls. If the shared store woke the follower, the follower's code would run inside another process's step. */
  async *follow(filter: string, after: number, signal?: AbortSignal): AsyncGenerator<Entry[]> {
    let position = after;
    while (!signal?.aborted) {
      const from = position;
      const entries = await this.request(({ events }) => readAll(events.walk(filter, from)));
      position = entries.at(-1)?.position ?? position;
      yield entries;
      await sleep(FOLLOW_POLL_MS, signal);
    }
  }

  erase(position: number): Promise<void> {
    return this.request(({ events }) => events.erase(position));
  }

  remove(position: number): Promise<void> {
    return this.request(({ events }) => events.remove(position));
  }

  purge(subject: string, before: number): Promise<void> {
    return this.request(({ events }) => events.purge(subject, before));
  }
}

async function readAll(entries: AsyncIterable<Entry>): Promise<Entry[]> {
  const all = [];
  for await (const entry of entries) all.push(entry);
  return all;
}

class RemoteSnapshotStore extends SnapshotStore {
  constructor(private readonly request: StorageRequest) {
    super();
  }

  read(kind: Kind, id: string): Promise<Entity | undefined> {
    return this.request(({ snapshots }) => snapshots.read(kind, id)).catch(() => undefined);
  }

  write(kind: Kind, id: string, entity: Entity): Promise<void> {
    return this.request(({ snapshots }) => snapshots.write(kind, id, entity)).catch(() => undefined);
  }

  drop(kind: Kind, id: string): Promise<void> {
    return this.request(({ snapshots }) => snapshots.drop(kind, id)).catch(() => undefined);
  }
}

class RemoteBlobStore extends BlobStore {
  constructor(private readonly request: StorageRequest) {
    super();
  }

  put(name: string, content: Uint8Array): Promise<void> {
    return this.request(({ blobs }) => blobs.put(name, content));
  }

  renew(name: string): Promise<number | undefined> {
    return this.request(({ blobs }) => blobs.renew(name));
  }

  get(name: string): Promise<Uint8Array | undefined> {
    return this.request(({ blobs }) => blobs.get(name));
  }

  drop(name: string): Promise<void> {
    return this.request(({ blobs }) => blobs.drop(name));
  }

  erase(name: string): Promise<void> {
    return this.request(({ blobs }) => blobs.erase(name));
  }

  eraseAllOf(kind: string, id: string): Promise<void> {
    return this.request(({ blobs }) => blobs.eraseAllOf(kind, id));
  }

  dropAllOf(kind: string, id: string): Promise<void> {
    return this.request(({ blobs }) => blobs.dropAllOf(kind, id));
  }
}

class RemoteDraftStore extends DraftStore {
  constructor(private readonly request: StorageRequest) {
    super();
  }

  write(id: string, chunk: DraftChunk, after: number): Promise<number> {
    return this.request(({ drafts }) => drafts.write(id, chunk, after));
  }

  last(id: string, lease?: string): Promise<StoredChunk | undefined> {
    return this.request(({ drafts }) => drafts.last(id, lease));
  }

  after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined> {
    return this.request(({ drafts }) => drafts.after(id, lease, sequence));
  }

  purge(id: string, lease?: string): Promise<void> {
    return this.request(({ drafts }) => drafts.purge(id, lease));
  }
}
