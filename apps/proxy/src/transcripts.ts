import {
  isError,
  isPiece,
  jsonBytes,
  MAX_INLINE_BYTES,
  MAX_PIECE_CHARS,
  MAX_SEGMENTS_PER_EVENT,
  messageOf,
  sliceText,
} from '@wakeline/domain';
import type { Piece, Segment } from '@wakeline/domain';
import type { Client, Logger } from '@wakeline/sdk';
import { sha256 } from '@wakeline/worker';
import { LRUCache } from 'lru-cache';
import { v7 as uuidv7 } from 'uuid';
import type { Caller } from './requests/callers.js';
import type { Message } from './requests/prompt.js';

/** @limit money The calls of one transcript. The next call begins another, so that an erasure is soon done. */
const MAX_CALLS_PER_TRANSCRIPT = 500;
/** The pieces that the proxy remembers, over all transcripts. */
const MAX_KNOWN_PIECES = 200_000;
const HASH_CHARS = 32;
/** A transcript has been deleted, or a restore has taken its end away. The call then begins another transcript. */
const ENDED_REASONS = ['deleted', 'unknown_piece'];
const IDLE_MS = 3_600_000;
const RECORD_RETRY_MS = 60_000;
/** An agent that prints its environment puts its own key into its next prompt. */
const WAKELINE_SECRET = /\bwl(k_|t_[\w-]{1,128}\.)[\da-f]{64}\b/g;

/** The transcript that a caller's calls go into. */
interface OpenTranscript {
  id: string;
  callCount: number;
  /** The number of each piece that is stored, by the piece's hash. */
  numbers: Map<string, number>;
}

interface HashedPiece {
  piece: Piece;
  hash: string;
}

/** Records prompts and replies. A message that a caller's transcript has already is recorded only by its number. */
export class Transcripts {
  private readonly byCaller = new LRUCache<string, OpenTranscript>({
    maxSize: MAX_KNOWN_PIECES,
    ttl: IDLE_MS,
  });

  constructor(
    private readonly client: Client,
    private readonly logger: Pick<Logger, 'warn'>,
    private readonly redactKeys: (text: string) => string,
  ) {}

  /** Never rejects, since the client has had its reply. It returns whether the call's text is stored. */
  async record(caller: Caller, call: string, messages: readonly Message[]): Promise<boolean> {
    const pieces = messages.flatMap((message) => this.piecesOf(message));
    try {
      await this.store(caller, call, pieces).catch((error: unknown) => {
        if (!ENDED_REASONS.some((reason) => isError(error, reason))) throw error;
        return this.store(caller, call, pieces);
      });
      return true;
    } catch (error) {
      this.logger.warn({ call, error: messageOf(error) }, "could not record a call's prompt and reply");
      return false;
    }
  }

  private async store(caller: Caller, call: string, pieces: readonly HashedPiece[]): Promise<void> {
    const { owner, agent } = caller;
    const transcript = this.transcriptOf(caller);
    try {
      for (const [batch, { segments, newHashes }] of batchesOf(pieces, transcript).entries()) {
        const input = { owner, agent, call, batch, segments };
        const { first } = await this.client.transcripts.record(transcript.id, input, { retryMs: RECORD_RETRY_MS });
        // A piece is known only once it is stored, so no call can refer to a piece that a failure has lost.
        for (const [index, hash] of newHashes.entries()) transcript.numbers.set(hash, first + index);
      }
    } catch (error) {
      if (this.byCaller.peek(caller.id) === transcript) this.byCaller.delete(caller.id);
      throw error;
    }
  }

  private transcriptOf(caller: Caller): OpenTranscript {
    const current = this.byCaller.get(caller.id);
    const hasRoom = current && current.callCount < MAX_CALLS_PER_TRANSCRIPT;
    const transcript = hasRoom ? current : { id: uuidv7(), callCount: 0, numbers: new Map<string, number>() };
    transcript.callCount++;
    // The cache takes a new size only for a new entry.
    this.byCaller.delete(caller.id);
    this.byCaller.set(caller.id, transcript, { size: transcript.numbers.size + 1 });
    return transcript;
  }

  private piecesOf({ role, text: fullText }: Message): HashedPiece[] {
    const text = this.redactKeys(fullText).replace(WAKELINE_SECRET, '[key]');
    const pieces: HashedPiece[] = [];
    let start = 0;
    do {
      const piece: Piece = { role, text: sliceText(text, start, MAX_PIECE_CHARS), continues: start > 0 || undefined };
      pieces.push({ piece, hash: sha256(JSON.stringify(piece)).slice(0, HASH_CHARS) });
      start += piece.text.length;
    } while (start < text.length);
    return pieces;
  }
}

interface Batch {
  segments: Segment[];
  newHashes: string[];
  bytes: number;
}

/** Turns a call's pieces into segments, and cuts those into batches that each fit one command. */
function batchesOf(pieces: readonly HashedPiece[], { numbers }: OpenTranscript): Batch[] {
  let batch: Batch = { segments: [], newHashes: [], bytes: 0 };
  const batches = [batch];
  for (const { piece, hash } of pieces) {
    const number = numbers.get(hash);
    const last = batch.segments.at(-1);
    if (last && !isPiece(last) && last.from + last.count === number) {
      last.count++;
      continue;
    }

    const segment = number === undefined ? piece : { from: number, count: 1 };
    const bytes = jsonBytes(segment);
    if (batch.bytes + bytes > MAX_INLINE_BYTES || batch.segments.length === MAX_SEGMENTS_PER_EVENT) {
      batch = { segments: [], newHashes: [], bytes: 0 };
      batches.push(batch);
    }
    batch.segments.push(segment);
    batch.bytes += bytes;
    if (number === undefined) batch.newHashes.push(hash);
  }
  return batches;
}
