import fc from 'fast-check';
import { ThinkTagSplitter } from './think-tag-splitter.js';

it.each([
  ['<think>{"a": 1}</think>\n\n{"a": 2}', '{"a": 1}', '{"a": 2}'],
  ['\n <think>a < b </thin</think> Yes </think>', 'a < b </thin', 'Yes </think>'],
  ['<think>never closed </th', 'never closed </th', ''],
  ['<think></think>', '', ''],
  ['  <thinking>is another tag', '', '  <thinking>is another tag'],
  ['Write <think>x</think> first', '', 'Write <think>x</think> first'],
  [' <thi', '', ' <thi'],
])('splits %j the same way wherever its chunks end', (text, reasoning, answer) => {
  const property = fc.property(fc.array(fc.nat(text.length), { maxLength: 30, size: 'max' }), (cuts) => {
    const ends = [0, ...cuts.sort((a, b) => a - b)];
    const splitter = new ThinkTagSplitter();
    const splits = [...ends.map((from, at) => splitter.push(text.slice(from, ends[at + 1]))), splitter.flush()];
    expect(splits.map((split) => split.reasoning).join('')).toBe(reasoning);
    expect(splits.map((split) => split.answer).join('')).toBe(answer);
  });
  fc.assert(property);
});
