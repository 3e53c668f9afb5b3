import type { DraftChunk, Draft } from '@wakeline/domain';

/** A chunk, with the number that the draft store gave it. Later chunks have higher sequences. */
export type StoredChunk = DraftChunk & { sequence: number };

/**
 * Holds the chunks of the replies that models are still writing, so that any gateway can resume a reply and an abort
 * can keep its text. Chunks are filed by conversation `id`, and by the lease of the worker that writes them.
 *
 * The store may lose anything. A worker then writes its reply again, and a reader gets the rest from the event that
 * ends the turn.
 */
export abstract class DraftStore {
  /**
   * Stores a chunk and returns its sequence. It returns 0, and stores nothing, if the last chunk of this lease is not
   * at the sequence `after`. A chunk at offset 0 is always stored, and replaces the earlier chunks of its lease.
   */
  abstract write(id: string, chunk: DraftChunk, after: number): Promise<number>;

  /** A conversation's last chunk, of one lease or of any. */
  abstract last(id: string, lease?: string): Promise<StoredChunk | undefined>;

  /** The first chunk of a lease after a sequence. */
  abstract after(id: string, lease: string, sequence: number): Promise<StoredChunk | undefined>;

  /** Drops a conversation's chunks, of one lease or of all. */
  abstract purge(id: string, lease?: string): Promise<void>;

  /** The chunks of `last`'s lease that come after a sequence, up to and including `last`. */
  async *walk(id: string, after: number, last: StoredChunk): AsyncGenerator<StoredChunk> {
    let sequence = after;
    while (sequence < last.sequence) {
      const chunk = await this.after(id, last.lease, sequence);
      if (!chunk) return;
      yield chunk;
      sequence = chunk.sequence;
    }
  }

  /** The text of a reply from its beginning, up to the first chunk that is missing. */
  async read(id: string, lease: string): Promise<Draft> {
    const draft: Draft = { text: '' };
    const last = await this.last(id, lease);
    if (!last) return draft;
    for await (const { offset, text, call } of this.walk(id, 0, last)) {
      if (offset !== draft.text.length) break;
      draft.text += text;
      // `call` describes the model call that produces the reply: its provider, its model and its input tokens.
      draft.call ??= call;
    }
    return draft;
  }
}
