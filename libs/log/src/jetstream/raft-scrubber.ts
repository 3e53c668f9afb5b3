import { setTimeout as sleep } from 'node:timers/promises';
import { BLOB_STREAM } from './blobs/object-bucket.js';
import { ignoreMissingStream } from '../errors.js';
import type { Log } from './log.js';
import { STREAM } from './stream.js';
import { requireAllReplicas } from './replicas.js';

const MIB = 1024 * 1024;
/** nats-server compacts a stream's Raft log when it passes this size, and otherwise only every 2 to 3 minutes. */
const COMPACTION_BYTES = 8 * MIB;
/**
 * On a busy stream, a compaction leaves the old bytes in the Raft log's last file, unless that file has passed this
 * size.
 */
const REWRITE_BYTES = 2 * MIB;
/** Enough for two compactions, since the first may come too early to rewrite the file. */
const PADDING_BYTES = REWRITE_BYTES + COMPACTION_BYTES + MIB / 2;
/**
 * No stream has this subject. It is only as large as a blob's chunk, so it delays an append no more than a chunk does.
 */
const PADDING_SUBJECT = `padding.${'x'.repeat(MIB / 2)}`;
/** Erasures that come close together share a scrub. */
const MIN_INTERVAL_MS = 10_000;

/**
 * Makes the nodes of a cluster drop old messages from their Raft logs, which an erase doesn't reach. NATS has no
 * request for that, so this pads each Raft log until it is compacted. The padding is purges that match nothing, since a
 * purge is replicated with its filter and leaves no trace in the stream.
 *
 * Never pad with messages that fail `Nats-Expected-Last-Msg-Id`: nats-server 2.15.1 then stops the stream on every
 * node.
 *
 * Two streams need no scrub. The drafts' Raft log is in memory, and a snapshot's key is erased with its event.
 */
export class RaftScrubber {
  /** Each stream's last sequence when its latest scrub began. */
  private readonly scrubbedThrough = new Map<string, number>();
  private scrubbedAtMs = -Infinity;

  constructor(private readonly log: Log) {
    log.on('log-may-be-replaced', () => this.scrubbedThrough.clear());
  }

  /** Covers the events up to a position, and the blobs that were stored before that event. */
  async scrubThrough(position: number, signal?: AbortSignal): Promise<void> {
    if (!this.log.nats.info?.cluster) return;
    if (position <= (this.scrubbedThrough.get(STREAM) ?? 0)) return;

    const waitMs = this.scrubbedAtMs + MIN_INTERVAL_MS - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal });

    // The log's end is read first, so that the blobs of every event up to there are stored before their scrub begins.
    const end = await this.log.end();
    await this.scrubBlobs(signal);
    await this.pad(STREAM, signal);
    this.scrubbedThrough.set(STREAM, end);
    this.scrubbedAtMs = performance.now();
  }

  private async scrubBlobs(signal?: AbortSignal): Promise<void> {
    const info = await this.log.manager.streams.info(BLOB_STREAM).catch(ignoreMissingStream);
    if (!info || info.state.last_seq === this.scrubbedThrough.get(BLOB_STREAM)) return;
    await this.pad(BLOB_STREAM, signal);
    this.scrubbedThrough.set(BLOB_STREAM, info.state.last_seq);
  }

  private async pad(stream: string, signal?: AbortSignal): Promise<void> {
    const { streams } = this.log.manager;
    const { config } = await streams.info(stream);
    // A stream with one copy has no Raft log.
    if (config.num_replicas === 1) return;

    // A node that has just missed an erase can replay that erase only until the other nodes have compacted.
    await requireAllReplicas(this.log, stream, signal);
    for (let sentBytes = 0; sentBytes < PADDING_BYTES; sentBytes += PADDING_SUBJECT.length) {
      signal?.throwIfAborted();
      // Nothing comes before sequence 1, so this would purge nothing even if the filter matched.
      await streams.purge(stream, { filter: PADDING_SUBJECT, seq: 1 });
    }
  }
}
