import { setImmediate } from 'node:timers/promises';
import { cutText, LIMITS } from '@wakeline/domain';

const WORD_CHARS = 48;
/** A `tsvector` holds just under 1 MiB. */
const MAX_BYTES = 800_000;
/** Normalising sorts each run of accents, in a time that grows with the square of its length, so it is done in slices. */
const SLICE_CHARS = 256;
/** It can also make 18 characters of one. No text that is longer than a request is searched. */
const MAX_PLAIN_CHARS = LIMITS.httpBytes;
const PIECES_BETWEEN_PAUSES = 20_000;

/** Scripts that put no spaces between words are found by their single characters. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]`;
const LETTER = String.raw`(?!${UNSPACED})[\p{L}\p{N}\p{M}]`;
/** Each repetition takes room on the engine's stack, so a word is matched in pieces, and only its first piece counts. */
const PIECE = new RegExp(String.raw`((?:${LETTER}){1,${WORD_CHARS}})|${UNSPACED}|\p{Extended_Pictographic}`, 'gu');

/** The distinct words of a text, with no case or accents. They are safe in Postgres, whatever its locale. */
export function wordsOf(text: string): string[] {
  return [...distinctWords(text)].filter((word) => word !== undefined);
}

/** The same for a text of any length. They come in the order of their bytes, as a `tsvector` has them. */
export async function wordsOfLongText(text: string): Promise<string[]> {
  const words: Buffer[] = [];
  for (const word of distinctWords(text)) {
    if (word === undefined) await setImmediate();
    else words.push(Buffer.from(word));
  }
  return words.sort((a, b) => a.compare(b)).map(String);
}

/** Now and then it yields nothing, where its caller may let the process do other work. */
function* distinctWords(text: string): Generator<string | undefined> {
  const seen = new Set<string>();
  let pieces = 0;
  let bytes = 0;
  let lettersEnd = -1;
  for (const { 0: piece, 1: letters, index } of plainOf(text).matchAll(PIECE)) {
    if (++pieces % PIECES_BETWEEN_PAUSES === 0) yield undefined;
    const continuesWord = letters !== undefined && index === lettersEnd;
    if (letters !== undefined) lettersEnd = index + letters.length;
    if (continuesWord || seen.has(piece)) continue;
    bytes += Buffer.byteLength(piece) + 4;
    if (bytes > MAX_BYTES) return;
    seen.add(piece);
    yield piece;
  }
}

function plainOf(text: string): string {
  let plain = '';
  for (let from = 0; from < text.length && plain.length < MAX_PLAIN_CHARS;) {
    const slice = cutText(text, from, SLICE_CHARS);
    plain += slice.normalize('NFKD').replace(/[\u0300-\u036f]/g, '');
    from += slice.length;
  }
  return plain.toLowerCase();
}
