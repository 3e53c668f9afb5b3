import type { Storage } from '../storage.js';
import { JetStreamBlobStore } from './blobs/blobs.js';
import { JetStreamDraftStore } from './drafts.js';
import type { Log } from './log.js';
import { RaftScrubber } from './raft-scrubber.js';
import { JetStreamSnapshotStore } from './snapshots.js';

/**
 * The production `Storage`, on JetStream. Each stream beside the log is created when it is first written, with
 * `replicas` copies.
 */
export function jetStreamStorage(log: Log, replicas: number, onSnapshotError: (error: unknown) => void): Storage {
  const scrubber = new RaftScrubber(log);
  return {
    events: log,
    snapshots: new JetStreamSnapshotStore(log, replicas, onSnapshotError),
    blobs: new JetStreamBlobStore(log, replicas),
    drafts: new JetStreamDraftStore(log, replicas),
    scrub: (position, signal) => scrubber.scrubThrough(position, signal),
  };
}
