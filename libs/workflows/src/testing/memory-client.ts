import { BLOB_PART_BYTES, findCommand, run, validate, WakelineError } from '@wakeline/domain';
import type { HistoryItem, Kind, QueryEntry } from '@wakeline/domain';
import { BaseClient, type Transport } from '@wakeline/sdk';
import type { MemoryRuns } from './memory-runs.js';

/** The SDK's client, on runs in memory. It has the commands of runs, and the queries that a worker needs. */
export class MemoryClient extends BaseClient {
  /** `caller` is the owner that the client's commands come from. */
  constructor(runs: MemoryRuns, caller: string) {
    super(new MemoryTransport(runs, caller), {});
  }
}

type BlobPart = { digest: string; offset: number; base64: string };

class MemoryTransport implements Transport {
  /** By digest, the parts of each blob in base64. */
  private readonly blobs = new Map<string, Map<number, string>>();

  constructor(
    private readonly runs: MemoryRuns,
    private readonly caller: string,
  ) {}

  command(kind: Kind, id: string, verb: string, { body }: { body: string }): Promise<unknown> {
    return Promise.resolve().then(() => {
      const command = findCommand(kind, verb);
      const input = validate(command.input, JSON.parse(body));
      const { position, revision, event, state } = this.runs.execute(id, command, input, this.caller);
      if (command.isUpload) this.storePart(input as BlobPart);
      return { position, revision, event, entity: run.summarize(state), lease: event?.id, held: false };
    });
  }

  query({ verb }: QueryEntry, input: Record<string, unknown>): Promise<unknown> {
    if (verb === 'blob') return Promise.resolve(this.readPart(input as BlobPart));
    const { id, after = 0 } = input as { id: string; after?: number };
    return Promise.resolve({ items: this.runs.eventsAfter(id, after), next: null });
  }

  follow(): AsyncIterable<HistoryItem> {
    throw new WakelineError('validation', 'A test of a workflow has no live events');
  }

  close(): Promise<void> {
    return Promise.resolve();
  }

  private storePart({ digest, offset, base64 }: BlobPart): void {
    const parts = this.blobs.get(digest) ?? new Map<number, string>();
    this.blobs.set(digest, parts.set(offset, base64));
  }

  private readPart({ digest, offset = 0 }: BlobPart): object {
    const parts = this.blobs.get(digest);
    const next = offset + BLOB_PART_BYTES;
    return { base64: parts?.get(offset), next: parts?.has(next) ? next : null };
  }
}
