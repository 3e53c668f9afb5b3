import fc from 'fast-check';

const AWKWARD_CHARACTERS = [
  '\0',
  '\ud83d',
  '\ude00',
  '😀',
  '"',
  "'",
  '\\',
  '\\u0000',
  '%',
  '{',
  '\n',
  '\u202e',
  'é',
  'a',
];

/**
 * Generates text that JSON allows, but that databases, indexes or truncation often mishandle. Much of it is `maxChars`
 * long.
 */
export function awkwardText(maxChars: number): fc.Arbitrary<string> {
  const anyCharacter = fc.string({ unit: 'binary', minLength: 1, maxLength: 1 });
  const unit = fc.oneof(fc.constantFrom(...AWKWARD_CHARACTERS), anyCharacter);
  const shortText = fc.string({ unit, maxLength: 12 });
  const longestText = fc.string({ unit, minLength: maxChars, maxLength: maxChars });
  // The first letter keeps the text from being empty or blank.
  return fc.oneof(shortText, longestText).map((text) => ['x', ...text].slice(0, maxChars).join(''));
}
