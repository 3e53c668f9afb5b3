import { textOfResult } from './result-text.js';

const textPart = (text) => ({ type: 'text', text });

it.each([
  ['with no text', [], { count: 2 }, '{"count":2}'],
  ['when the text repeats it', [textPart('{ "count": 2 }')], { count: 2 }, '{ "count": 2 }'],
  ['when it only wraps the text', [textPart('Hello')], { result: 'Hello' }, 'Hello'],
  [
    'when the text only sums it up',
    [textPart('Found 2')],
    { ids: ['first', 'second'] },
    'Found 2\n{"ids":["first","second"]}',
  ],
])('includes structured content exactly once: %s', (_, content, structuredContent, expected) => {
  expect(textOfResult({ content, structuredContent })).toBe(expected);
});
