import fc from 'fast-check';
import { promptFor } from './prompt.js';

const history = (...rows) => rows.map(([role, text, turn], index) => ({ index, role, text, turn }));
const said = ({ prompt }) => prompt.map(({ content }) => content[0].text);

it('puts each reply after its own message, and leaves out errors, blanks, later messages and replies that were retried', () => {
  const messages = history(
    ['user', 'a'],
    ['user', 'b'],
    ['model', 'half', 0],
    ['error', 'cut', 0],
    ['model', ' ', 1],
    ['model', 'A', 0],
    ['user', 'c'],
    ['user', 'd'],
  );
  expect(said(promptFor(messages, 6, 1000))).toEqual(['a', 'A', 'b', 'c']);
  expect(said(promptFor(messages, 0, 1000))).toEqual(['a']);
});

it('trims any history to its newest messages that fit, begins with the user, and says how many it left out', () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 600 }), { maxLength: 30, size: 'max' });
  const property = fc.property(lengths, fc.integer({ min: 1, max: 3000 }), (sizes, contextTokens) => {
    const messages = history(
      ...sizes.flatMap((size) => [
        ['user', 'u'.repeat(size)],
        ['model', 'm'.repeat(size)],
      ]),
      ['user', 'now'],
    );
    const made = promptFor(messages, messages.length - 1, contextTokens);
    expect(said(made)).toEqual(messages.slice(made.trimmed).map(({ text }) => text));
    expect(made.prompt[0].role).toBe('user');
    expect(made.prompt.length === 1 || made.tokens <= contextTokens).toBe(true);
    const oneMore = promptFor(messages.slice(Math.max(0, made.trimmed - 2)), messages.length - 1, Infinity);
    expect(made.trimmed === 0 || oneMore.tokens > contextTokens).toBe(true);
  });
  fc.assert(property);
});

it('leaves out a message that the provider refused, unless it is being retried or has since been answered', () => {
  const messages = history(['user', 'refused'], ['error', 'no', 0], ['user', 'b'], ['model', 'A', 0]);
  messages[1].reason = 'MESSAGE_PROCESSING_FAILED';
  expect(said(promptFor(messages.slice(0, 3), 2, 1000))).toEqual(['b']);
  expect(said(promptFor(messages.slice(0, 3), 0, 1000))).toEqual(['refused']);
  expect(said(promptFor(messages, 2, 1000))).toEqual(['refused', 'A', 'b']);
});
