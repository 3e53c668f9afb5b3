const WORD_CHARS = 48;
/** A `tsvector` holds just under 1 MiB. */
const MAX_BYTES = 800_000;
/** Scripts that put no spaces between words are found by their single characters. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+|\p{Extended_Pictographic}/gu;

/** The distinct words of a text, with no case or accents. They are safe in Postgres, whatever its locale. */
export function wordsOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .toLowerCase();
  const words = new Set<string>();
  let bytes = 0;
  for (const [whole] of plain.matchAll(WORD)) {
    const word = whole.length > WORD_CHARS ? [...whole.slice(0, 2 * WORD_CHARS)].slice(0, WORD_CHARS).join('') : whole;
    if (words.has(word)) continue;
    if ((bytes += Buffer.byteLength(word) + 4) > MAX_BYTES) break;
    words.add(word);
  }
  return [...words];
}
