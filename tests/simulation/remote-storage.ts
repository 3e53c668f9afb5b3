import { isError, type DraftChunk, type Kind } from '@wakeline/domain';
import { BlobStore, DraftStore, EventStore, logUnavailableError, SnapshotStore } from '@wakeline/log';
import type { AppendResult, Entity, Entry, Storage, StoredChunk } from '@wakeline/log';
import { sleep } from '@wakeline/sdk';

const FOLLOW_POLL_MS = 250;

/** Does some work on the shared storage, over the simulated network. It throws `timeout` if no answer comes. */
export type Ask = <Answer>(work: (storage: Storage) => Promise<Answer>) => Promise<Answer>;

/** One replica's storage. It turns a missing answer into what each store's contract says of that case. */
export function remoteStorage(ask: Ask): Storage {
  const askOrFail: Ask = (work) =>
    ask(work).catch((error: unknown) => {
      throw isError(error, 'timeout') ? logUnavailableError(error) : error;
    });
  return {
    events: new RemoteEventStore(askOrFail),
    snapshots: new RemoteSnapshotStore(ask),
    blobs: new RemoteBlobStore(askOrFail),
    drafts: new RemoteDraftStore(askOrFail),
    scrub: (position) => askOrFail((storage) => storage.scrub(position)),
  };
}

class RemoteEventStore extends EventStore {
  constructor(private readonly ask: Ask) {
    super();
  }

  async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult> {
    try {
      return await this.ask(({ events }) => events.append(subject, bodies, expected));
    } catch (error) {
      if (isError(error, 'log_away')) return 'unclear';
      throw error;
    }
  }

  at(position: number): Promise<Entry | undefined> {
    return this.ask(({ events }) => events.at(position));
  }

  after(position: number, filter?: string): Promise<Entry | undefined> {
    return this.ask(({ events }) => events.after(position, filter));
  }

  last(filter?: string): Promise<Entry | undefined> {
    return this.ask(({ events }) => events.last(filter));
  }

  idsOf(kind: string): Promise<string[]> {
    return this.ask(({ events }) => events.idsOf(kind));
  }

  /** It polls, since a follower that the shared store woke would run inside another process's step. */
  async *follow(filter: string, after: number, signal?: AbortSignal): AsyncGenerator<Entry[]> {
    let position = after;
    while (!signal?.aborted) {
      const from = position;
      const entries = await this.ask(({ events }) => readAll(events.walk(filter, from)));
      position = entries.at(-1)?.position ?? position;
      yield entries;
      await sleep(FOLLOW_POLL_MS, signal);
    }
  }

  erase(position: number): Promise<void> {
    return this.ask(({ events }) => events.erase(position));
  }

  remove(position: number): Promise<void> {
    return this.ask(({ events }) => events.remove(position));
  }
}

async function readAll(entries: AsyncIterable<Entry>): Promise<Entry[]> {
  const all = [];
  for await (const entry of entries) all.push(entry);
  return all;
}

class RemoteSnapshotStore extends SnapshotStore {
  constructor(private readonly ask: Ask) {
    super();
  }

  read(kind: Kind, id: string): Promise<Entity | undefined> {
    return this.ask(({ snapshots }) => snapshots.read(kind, id)).catch(() => undefined);
  }

  write(kind: Kind, id: string, entity: Entity): Promise<void> {
    return this.ask(({ snapshots }) => snapshots.write(kind, id, entity)).catch(() => undefined);
  }

  drop(kind: Kind, id: string): Promise<void> {
    return this.ask(({ snapshots }) => snapshots.drop(kind, id)).catch(() => undefined);
  }
}

class RemoteBlobStore extends BlobStore {
  constructor(private readonly ask: Ask) {
    super();
  }

  put(name: string, content: Uint8Array): Promise<void> {
    return this.ask(({ blobs }) => blobs.put(name, content));
  }

  renew(name: string): Promise<number | undefined> {
    return this.ask(({ blobs }) => blobs.renew(name));
  }

  get(name: string): Promise<Uint8Array | undefined> {
    return this.ask(({ blobs }) => blobs.get(name));
  }

  drop(name: string): Promise<void> {
    return this.ask(({ blobs }) => blobs.drop(name));
  }

  erase(name: string): Promise<void> {
    return this.ask(({ blobs }) => blobs.erase(name));
  }

  eraseAllOf(kind: string, id: string): Promise<void> {
    return this.ask(({ blobs }) => blobs.eraseAllOf(kind, id));
  }
}

class RemoteDraftStore extends DraftStore {
  constructor(private readonly ask: Ask) {
    super();
  }

  write(id: string, chunk: DraftChunk, after: number): Promise<number> {
    return this.ask(({ drafts }) => drafts.write(id, chunk, after));
  }

  last(id: string, lease?: string): Promise<StoredChunk | undefined> {
    return this.ask(({ drafts }) => drafts.last(id, lease));
  }

  after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined> {
    return this.ask(({ drafts }) => drafts.after(id, lease, sequence));
  }

  purge(id: string, lease?: string): Promise<void> {
    return this.ask(({ drafts }) => drafts.purge(id, lease));
  }
}
