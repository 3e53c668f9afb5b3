import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { withoutQuotes } from './prompt-text.js';

const hide = (text: string, content: string) => withoutQuotes(text, [{ role: 'system', content }]);

it('hides any quote of 20 characters or more, wherever in the prompt it starts', () => {
  const letters = (min: number) => fc.stringMatching(new RegExp(`^[a-z ]{${min},40}$`));
  fc.assert(
    fc.property(letters(0), letters(20), letters(0), (before, quote, after) => {
      expect(hide(`BAD <${quote}>`, before + quote + after)).toBe('BAD <[prompt]>');
    }),
  );
});

it('hides a short message and an escaped one, and leaves a shared word', () => {
  expect(hide('Bad: my pin is 1234', 'my pin is 1234')).toBe('Bad: [prompt]');
  expect(hide('Bad: one line\\nand a second', 'one line\nand a second')).toBe('Bad: [prompt]');
  expect(hide('No such model', 'Which model are you, and who made you?')).toBe('No such model');
});

it('hides a quote of the reasoning that was sent back', () => {
  const text = 'The user has told me that her pin is 1234';
  const prompt = [{ role: 'assistant' as const, content: [{ type: 'reasoning' as const, text }] }];
  expect(withoutQuotes(`Extra inputs are not permitted: <${text}>`, prompt)).toBe(
    'Extra inputs are not permitted: <[prompt]>',
  );
});
