import { wordsOf, wordsOfLongText } from './words.js';

it('drops case and accents, and finds unspaced scripts by their characters', () => {
  expect(wordsOf('Café CAFE, naïve東京x 😀')).toEqual(['cafe', 'naive', '東', '京', 'x', '😀']);
});

it('finds a word that lies across the edge of a slice', () => {
  expect(wordsOf(`${' '.repeat(254)}ré𝐬umé`)).toEqual(['resume']);
});

it.each([
  ['hex digits', '0a'.repeat(4_500_000), '0a'.repeat(24)],
  ['letters outside the basic plane', '𐐨'.repeat(3_000_000), '𐐨'.repeat(48)],
  ['accents that must be sorted', `a${'\u0316\u0301'.repeat(500_000)}`, 'a'],
])('takes the beginning of a run of %s, and goes on after it', async (_, run, word) => {
  expect(new Set(await wordsOfLongText(`before ${run} after`))).toEqual(new Set(['before', word, 'after']));
});
