import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { redactPrompt } from './redact-prompt.js';

const redact = (text: string, content: string) => redactPrompt(text, [{ role: 'system', content }]);

it('redacts any quote of 20 characters or more, wherever in the prompt it starts', () => {
  const letters = (min: number) => fc.stringMatching(new RegExp(`^[a-z ]{${min},40}$`));
  fc.assert(
    fc.property(letters(0), letters(20), letters(0), (before, quote, after) => {
      expect(redact(`BAD <${quote}>`, before + quote + after)).toBe('BAD <[prompt]>');
    }),
  );
});

it('redacts a short message and a JSON-escaped quote, and leaves a word that is only shared with the prompt', () => {
  expect(redact('Bad: my pin is 1234', 'my pin is 1234')).toBe('Bad: [prompt]');
  expect(redact('Bad: one line\\nand a second', 'one line\nand a second')).toBe('Bad: [prompt]');
  expect(redact('No such model', 'Which model are you, and who made you?')).toBe('No such model');
});

it('redacts a quote of the reasoning that was sent back', () => {
  const text = 'The user has told me that her pin is 1234';
  const prompt = [{ role: 'assistant' as const, content: [{ type: 'reasoning' as const, text }] }];
  expect(redactPrompt(`Extra inputs are not permitted: <${text}>`, prompt)).toBe(
    'Extra inputs are not permitted: <[prompt]>',
  );
});
