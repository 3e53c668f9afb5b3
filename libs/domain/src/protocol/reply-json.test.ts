import { extractJsonFromReply } from './reply-json.js';

it.each([
  ['alone', ' {"a": 1}\n', { a: 1 }],
  ['as a bare number', '7', 7],
  ['among words', 'Sure! {"a": [1, "}"]} Hope that helps.', { a: [1, '}'] }],
  ['as a list among words', 'They are ["x", "y"].', ['x', 'y']],
  ['as a short list on a line of its own', 'They are:\n[7]', [7]],
  ['in a code block, beside an example', 'Like {"a": 0}:\n```json\n{"a": 1}\n```\nDone [sic].', { a: 1 }],
  ['twice', '{"a": 1}\nSo the answer is {"a": 1}', { a: 1 }],
  ['after a footnote, a link and a placeholder', 'By [1], [this](x) and {name}: {"a": 1}', { a: 1 }],
  ['after thinking', '<think>Maybe {"a": 0}?</think>{"a": 1}', { a: 1 }],
  ['after thinking that the prompt opened', 'Maybe {"a": 0}?\n</think>\n\ntrue', true],
  ['with a tag in a text', 'Here: {"a": "</think>", "b": {"c": 1}}', { a: '</think>', b: { c: 1 } }],
])('finds the value %s', (_, reply, value) => {
  expect(extractJsonFromReply(reply)).toEqual(value);
});

it.each([
  ['two values', 'Either {"a": 1} or {"a": 2}', /2 JSON values/],
  ['two code blocks', '```\n[1, 2]\n```\nor\n```json\n[3]\n```', /2 JSON values/],
  ['an example beside a broken answer', 'Like {"a": 0}. So: {"a": secret}', /2 JSON values/],
  ['a whole part of a broken value', '{"a": {"b": 1}, secret}', /broken/],
  ['a value that breaks off', 'Here: [{"secret": 1}, {"a"', /broken/],
  ['a footnote', 'I could not find it [1].', /no JSON/],
  ['thinking that never ends', '<think>It may be {"a": 1}', /only thinking/],
  ['thinking with no answer', '<think>It may be {"a": 1}</think> I give up.', /no JSON/],
])('refuses %s, and quotes nothing', (_, reply, why) => {
  expect(() => extractJsonFromReply(reply)).toThrow(why);
  expect(() => extractJsonFromReply(reply)).not.toThrow(/secret/);
});
