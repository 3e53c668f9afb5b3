import type { DraftChunk } from '@wakeline/domain';
import { MemoryBlobStore, MemoryDraftStore, MemoryEventStore, MemorySnapshotStore } from '@wakeline/log';
import type { AppendResult, MemoryStorage } from '@wakeline/log';
import type { History } from './history.js';

/**
 * The simulator's shared storage. It is the in-memory storage, but it also records in the history each append, each
 * erasure, and which blobs and drafts still exist, for the checks to read.
 */
export function recordingStorage(history: History): MemoryStorage {
  const events = new RecordingEventStore(history);
  const blobs = new RecordingBlobStore(history);
  const snapshots = new MemorySnapshotStore(events);
  return { events, blobs, snapshots, drafts: new RecordingDraftStore(history), scrub: () => Promise.resolve() };
}

class RecordingEventStore extends MemoryEventStore {
  constructor(private readonly history: History) {
    super();
  }

  override async append(subject: string, bodies: readonly Uint8Array[], expected: number): Promise<AppendResult> {
    const appended = await super.append(subject, bodies, expected);
    if (typeof appended === 'number') this.history.recordAppend(subject, bodies, appended);
    return appended;
  }

  override remove(position: number): Promise<void> {
    this.history.recordErasure(position);
    return super.remove(position);
  }
}

class RecordingBlobStore extends MemoryBlobStore {
  constructor(private readonly history: History) {
    super();
  }

  override put(name: string, content: Uint8Array): Promise<void> {
    this.history.blobs.set(name, this.history.events.length);
    return super.put(name, content);
  }

  override drop(name: string): Promise<void> {
    this.history.blobs.delete(name);
    return super.drop(name);
  }

  override async eraseAllOf(kind: string, id: string): Promise<void> {
    await super.eraseAllOf(kind, id);
    const remaining = new Set(this.names());
    for (const name of this.history.blobs.keys()) {
      if (!remaining.has(name)) this.history.blobs.delete(name);
    }
  }
}

class RecordingDraftStore extends MemoryDraftStore {
  constructor(private readonly history: History) {
    super();
  }

  override async write(id: string, chunk: DraftChunk, after: number): Promise<number> {
    const sequence = await super.write(id, chunk, after);
    if (sequence > 0) this.history.drafts.set(id, this.history.events.length);
    return sequence;
  }

  override async purge(id: string, lease?: string): Promise<void> {
    await super.purge(id, lease);
    if (!(await this.last(id))) this.history.drafts.delete(id);
  }
}
