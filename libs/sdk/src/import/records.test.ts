import fc from 'fast-check';
import { importAll } from './import.js';
import { readRecord } from './record.js';
import { findRecords } from './records.js';
import { Source } from './source.js';

/** The id of each record that can be read, and null for each other. */
function idsIn(text) {
  const source = Source.of('records.json', Buffer.from(text));
  return [...findRecords(source)].map((found) => {
    try {
      return readRecord(source, found).id;
    } catch {
      return null;
    }
  });
}

const messages = [
  { role: 'user', text: '{"messages": [\\' },
  { role: 'model', text: '}]' },
];
const record = (id, indent) => JSON.stringify({ id, metadata: { tags: ['a'] }, messages, n: 1 }, null, indent);
const ids = ['a', 'b', 'c', 'd', 'e'];
const cuts = fc.array(fc.option(fc.nat(), { freq: 2 }), { minLength: 4, maxLength: 4 });

it('loses only the lines that are cut short, wherever they are cut', () =>
  fc.assert(
    fc.property(cuts, fc.constantFrom('\n', '\r\n', '\n\n'), (at, newline) => {
      const cut = (text, index) =>
        typeof at[index] === 'number' ? text.slice(0, 1 + (at[index] % (text.length - 1))) : text;
      const text = ids.map((id, index) => cut(record(id), index)).join(newline);
      expect(idsIn(text)).toEqual(ids.map((id, index) => (typeof at[index] === 'number' ? null : id)));
    }),
    { numRuns: 200 },
  ));

it('finds the other records of an array with one on each line, whichever character one of them has lost', () => {
  for (const indent of [0, 2]) {
    for (const [before, after] of [
      ['[', ']'],
      ['{"conversationHistory":[', ']}'],
    ]) {
      const whole = record('b', indent);
      for (let at = 0; at < whole.length; at++) {
        const texts = [
          record('a', indent),
          whole.slice(0, at) + whole.slice(at + 1),
          record('c', indent),
          record('d', indent),
        ];
        const text = before + texts.join(',\n') + after;
        const found = idsIn(text);
        expect([text, found[0], found.slice(-2), found.length > 3]).toEqual([text, 'a', ['c', 'd'], true]);
      }
    }
  }
});

it('says that the rest of an array on one line is left out, where its JSON breaks', () => {
  const text = `[${record('a')},null,{"id":"b"},${record('c')},{"id":"d","messages":oops},${record('e')}]`;
  expect(idsIn(text)).toEqual(['a', null, null, 'c', null]);
  expect([...findRecords(Source.of('records.json', Buffer.from(text)))].at(-1).fault).toMatch(/left out too$/);
});

it('finds each message of a record that spans many reads of the file, whatever brackets its texts hold', () => {
  const many = Array.from({ length: 3000 }, (_, index) => ({
    role: 'user',
    text: `é😀"]}\\${'{['.repeat(index % 200)}`,
  }));
  const source = Source.of('long.json', Buffer.from(JSON.stringify([{ messages: many, id: 'long' }])));
  const [found, ...others] = findRecords(source);
  expect([[...readRecord(source, found).messages()], others]).toEqual([many, []]);
});

it.each([
  ['nesting must be at most 1000 levels', `{"id":"x","messages":${'[{"a":'.repeat(100_000)}`],
  ['at most 500,000 values', `{"id":"x","messages":[{"role":"user","text":"","more":[${'0,'.repeat(500_000)}0]}]}`],
  ['beside messages must have at most 500,000 values', `{"more":[${'0,'.repeat(500_000)}0],"messages":[]}`],
])('refuses only the record that is past a limit: %s', (limit, line) => {
  const text = [record('a'), line, record('b')].join('\n');
  const source = Source.of('records.json', Buffer.from(text));
  expect(idsIn(text)).toEqual(['a', null, 'b']);
  expect(() => readRecord(source, [...findRecords(source)][1])).toThrow(limit);
});

it('gives up on a file after 10,000 unreadable records in a row', async () => {
  const { total, failed } = await importAll(undefined, Source.of('empty.json', Buffer.from('{}\n'.repeat(20_000))), {});
  expect([total, failed.at(-1).error]).toEqual([10_001, expect.stringMatching(/^line 10001: The rest is left out/)]);
});

it('reads lines that are no JSON, records with no indentation, and files that were joined', () => {
  expect(idsIn(`ges":[]}\n${record('a')}\nnot json\nnull\n${record('b')}`)).toEqual([null, 'a', null, null, 'b']);
  expect(idsIn(`[\n${record('a', 1)},\n${record('b', 1)},\n]`.replace(/^ +/gm, ''))).toEqual(['a', 'b']);
  expect(idsIn(`{"conversationHistory":[${record('a')}],}`)).toEqual(['a']);
  expect(idsIn(`\ufeff[${record('a')}]\ufeff${record('b', 2)}${record('c')}`)).toEqual(['a', 'b', 'c']);
});
