import { textOf } from './result.js';

const text = (said) => ({ type: 'text', text: said });

it.each([
  ['alone', [], { count: 2 }, '{"count":2}'],
  ['that the text repeats', [text('{ "count": 2 }')], { count: 2 }, '{ "count": 2 }'],
  ['that only wraps the text', [text('Hello')], { result: 'Hello' }, 'Hello'],
  ['that the text sums up', [text('Found 2')], { ids: ['first', 'second'] }, 'Found 2\n{"ids":["first","second"]}'],
])('gives a model structured content %s once', (_, content, structuredContent, expected) => {
  expect(textOf({ content, structuredContent })).toBe(expected);
});
