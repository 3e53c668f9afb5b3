// A transcript's events, its state and its fold. The state has no text, which only the events and the view keep.
import { z } from 'zod';
import { boundedText, entityIdOf, Id, intBetween, Name, ownedEvents, Time } from '../../core/index.js';
import type { ChangeOf, CloudEvent, ErasureStatus } from '../../core/index.js';

/** A piece fits one event, however its characters are escaped. */
export const MAX_PIECE_CHARS = 50_000;
export const MAX_SEGMENTS_PER_EVENT = 1000;

/** One message of a prompt, or a reply. A long message is cut into several pieces. */
export const Piece = z.object({
  role: Name.describe("The message's role, or `settings`, `tools` or `reply`"),
  text: boundedText(MAX_PIECE_CHARS),
  continues: z.literal(true).optional().describe('Set if the piece is the rest of the message before it'),
});
export type Piece = z.infer<typeof Piece>;

/**
 * Stands for pieces that the transcript has already. Pieces are numbered from 0, in the order that they were stored.
 */
export const PieceRange = z.object({ from: z.int().min(0), count: intBetween(1, 1_000_000) });
export type PieceRange = z.infer<typeof PieceRange>;

export const Segment = z.union([Piece, PieceRange], 'must be a piece or a range');
export type Segment = z.infer<typeof Segment>;

export const events = {
  /** A call's prompt and reply, or one batch of them. `first` is the number of the first new piece. */
  recorded: z.object({
    owner: z.string(),
    agent: z.string().optional(),
    call: z.string(),
    batch: z.int(),
    first: z.int(),
    segments: z.array(Segment),
  }),
  ...ownedEvents,
};
export type TranscriptChange = ChangeOf<typeof events>;

export const TranscriptSummary = z.object({
  id: Id,
  owner: z.string(),
  agent: z.string().nullable(),
  calls: z.int(),
  pieces: z.int(),
  chars: z.int().describe('How much text is stored'),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type TranscriptSummary = z.infer<typeof TranscriptSummary>;
export type TranscriptRecord = TranscriptSummary & { erasure: ErasureStatus | null };

export function isPiece(segment: Segment): segment is Piece {
  return 'text' in segment;
}

export function fold(
  before: TranscriptRecord | undefined,
  change: TranscriptChange,
  event: CloudEvent,
): TranscriptRecord {
  const { name, data } = change;
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  const empty = { id: entityIdOf(event), agent: null, calls: 0, pieces: 0, chars: 0, createdAt: event.time };
  // The tombstone alone must give the state, since the events before it may have been erased.
  if (name === 'deleted') return { ...empty, ...lastUpdate, owner: data.owner, erasure: 'owed' };
  if (name === 'erased') return { ...empty, owner: '', ...before, ...lastUpdate, erasure: 'done' };

  const transcript = before ?? { ...empty, owner: data.owner, agent: data.agent ?? null, erasure: null };
  const newPieces = data.segments.filter(isPiece);
  return {
    ...transcript,
    ...lastUpdate,
    calls: data.batch === 0 ? transcript.calls + 1 : transcript.calls,
    pieces: transcript.pieces + newPieces.length,
    chars: newPieces.reduce((sum, { text }) => sum + text.length, transcript.chars),
  };
}

export function summarize({ erasure: _, ...summary }: TranscriptRecord): TranscriptSummary {
  return summary;
}
