import { setImmediate } from 'node:timers/promises';
import { sliceText, LIMITS } from '@wakeline/domain';

const MAX_WORD_CHARS = 48;
/** A `tsvector` holds just under 1 MiB. */
const MAX_BYTES = 800_000;
const BYTES_PER_TSVECTOR_ENTRY = 4;
/**
 * Normalising sorts each run of accents, in a time that grows with the square of the run's length. So a text is
 * normalised in slices.
 */
const SLICE_CHARS = 256;
/**
 * Normalising can turn one character into 18, so its output has a limit. Text beyond the size of a request is not
 * searched.
 */
const MAX_PLAIN_CHARS = LIMITS.httpBytes;
const PIECES_BETWEEN_PAUSES = 20_000;

/** Scripts that put no spaces between words are found by their single characters. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]`;
const LETTER = String.raw`(?!${UNSPACED})[\p{L}\p{N}\p{M}]`;
/**
 * Each repetition takes room on the regular expression engine's stack. So a long word is matched in pieces, and only
 * its first piece counts.
 */
const PIECE = new RegExp(String.raw`((?:${LETTER}){1,${MAX_WORD_CHARS}})|${UNSPACED}|\p{Extended_Pictographic}`, 'gu');

/**
 * Splits a text into its distinct words for search, with no case or accents. The words are safe to store in Postgres,
 * whatever its locale.
 */
export function wordsOf(text: string): string[] {
  return [...distinctWords(text)].filter((word) => word !== undefined);
}

/**
 * As `wordsOf`, but it lets the process do other work during a long text. The words are sorted by their bytes, as in a
 * `tsvector`.
 */
export async function wordsOfLongText(text: string): Promise<string[]> {
  const words: Buffer[] = [];
  for (const word of distinctWords(text)) {
    if (word === undefined) await setImmediate();
    else words.push(Buffer.from(word));
  }
  return words.sort((a, b) => a.compare(b)).map(String);
}

/** Yields each new word. Now and then it yields `undefined`, where its caller may pause. */
function* distinctWords(text: string): Generator<string | undefined> {
  const seen = new Set<string>();
  let pieces = 0;
  let bytes = 0;
  let lettersEnd = -1;
  for (const { 0: piece, 1: letters, index } of foldCaseAndAccents(text).matchAll(PIECE)) {
    pieces++;
    if (pieces % PIECES_BETWEEN_PAUSES === 0) yield undefined;
    const continuesWord = letters !== undefined && index === lettersEnd;
    if (letters !== undefined) lettersEnd = index + letters.length;
    if (continuesWord || seen.has(piece)) continue;
    bytes += Buffer.byteLength(piece) + BYTES_PER_TSVECTOR_ENTRY;
    if (bytes > MAX_BYTES) return;
    seen.add(piece);
    yield piece;
  }
}

function foldCaseAndAccents(text: string): string {
  let plain = '';
  for (let from = 0; from < text.length && plain.length < MAX_PLAIN_CHARS;) {
    const slice = sliceText(text, from, SLICE_CHARS);
    plain += slice.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
    from += slice.length;
  }
  return plain.toLowerCase();
}
