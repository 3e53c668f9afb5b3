import fc from 'fast-check';

const AWKWARD = ['\0', '\ud83d', '\ude00', '😀', '"', "'", '\\', '\\u0000', '%', '{', '\n', '\u202e', 'é', 'a'];

/** Text that JSON allows and that databases, indexes or string cuts get wrong, often at its full length. */
export function awkwardText(maxChars: number): fc.Arbitrary<string> {
  const unit = fc.oneof(fc.constantFrom(...AWKWARD), fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }));
  const cut = (text: string): string => ['x', ...text].slice(0, maxChars).join('');
  return fc
    .oneof(fc.string({ unit, maxLength: 12 }), fc.string({ unit, minLength: maxChars, maxLength: maxChars }))
    .map(cut);
}
