import fc from 'fast-check';
import { importAll } from './import.js';
import { readRecord } from './read-record.js';
import { findRecords } from './find-records.js';
import { Source } from './import-source.js';

/** The id of each record that can be read, and null for each record that can't. */
function idsIn(text) {
  const source = Source.fromBytes('records.json', Buffer.from(text));
  return [...findRecords(source)].map((location) => {
    try {
      return readRecord(source, location).id;
    } catch {
      return null;
    }
  });
}

const messages = [
  { role: 'user', text: '{"messages": [\\' },
  { role: 'model', text: '}]' },
];
const recordJson = (id, indent) => JSON.stringify({ id, metadata: { tags: ['a'] }, messages, n: 1 }, null, indent);
const ids = ['a', 'b', 'c', 'd', 'e'];
/** For each of the first four records: where to truncate it, or null to leave it whole. */
const truncations = fc.array(fc.option(fc.nat(), { freq: 2 }), { minLength: 4, maxLength: 4 });

it('loses only the lines that are truncated, wherever they are truncated', () =>
  fc.assert(
    fc.property(truncations, fc.constantFrom('\n', '\r\n', '\n\n'), (cutAt, newline) => {
      const truncate = (text, index) =>
        typeof cutAt[index] === 'number' ? text.slice(0, 1 + (cutAt[index] % (text.length - 1))) : text;
      const text = ids.map((id, index) => truncate(recordJson(id), index)).join(newline);
      expect(idsIn(text)).toEqual(ids.map((id, index) => (typeof cutAt[index] === 'number' ? null : id)));
    }),
    { numRuns: 200 },
  ));

it('finds the other records of an array with one on each line, whichever character one of them has lost', () => {
  for (const indent of [0, 2]) {
    for (const [before, after] of [
      ['[', ']'],
      ['{"conversationHistory":[', ']}'],
    ]) {
      const whole = recordJson('b', indent);
      for (let lostIndex = 0; lostIndex < whole.length; lostIndex++) {
        const texts = [
          recordJson('a', indent),
          whole.slice(0, lostIndex) + whole.slice(lostIndex + 1),
          recordJson('c', indent),
          recordJson('d', indent),
        ];
        const text = before + texts.join(',\n') + after;
        const foundIds = idsIn(text);
        expect([text, foundIds[0], foundIds.slice(-2), foundIds.length > 3]).toEqual([text, 'a', ['c', 'd'], true]);
      }
    }
  }
});

it('reports that the rest of a one-line array is left out after broken JSON', () => {
  const text = `[${recordJson('a')},null,{"id":"b"},${recordJson('c')},{"id":"d","messages":oops},${recordJson('e')}]`;
  expect(idsIn(text)).toEqual(['a', null, null, 'c', null]);
  expect([...findRecords(Source.fromBytes('records.json', Buffer.from(text)))].at(-1).problem).toMatch(/left out too$/);
});

it('finds each message of a record that spans many reads of the file, whatever brackets its texts hold', () => {
  const many = Array.from({ length: 3000 }, (_, index) => ({
    role: 'user',
    text: `é😀"]}\\${'{['.repeat(index % 200)}`,
  }));
  const source = Source.fromBytes('long.json', Buffer.from(JSON.stringify([{ messages: many, id: 'long' }])));
  const [location, ...others] = findRecords(source);
  expect([[...readRecord(source, location).readMessages()], others]).toEqual([many, []]);
});

it.each([
  ['nesting must be at most 1000 levels', `{"id":"x","messages":${'[{"a":'.repeat(100_000)}`],
  ['at most 500,000 values', `{"id":"x","messages":[{"role":"user","text":"","more":[${'0,'.repeat(500_000)}0]}]}`],
  ['beside messages must have at most 500,000 values', `{"more":[${'0,'.repeat(500_000)}0],"messages":[]}`],
])('refuses only the record that is past a limit: %s', (limit, line) => {
  const text = [recordJson('a'), line, recordJson('b')].join('\n');
  const source = Source.fromBytes('records.json', Buffer.from(text));
  expect(idsIn(text)).toEqual(['a', null, 'b']);
  expect(() => readRecord(source, [...findRecords(source)][1])).toThrow(limit);
});

it('gives up on a file after 10,000 unreadable records in a row', async () => {
  const { total, failed } = await importAll(
    undefined,
    Source.fromBytes('empty.json', Buffer.from('{}\n'.repeat(20_000))),
    {},
  );
  expect([total, failed.at(-1).error]).toEqual([10_001, expect.stringMatching(/^line 10001: The rest is left out/)]);
});

it('finds records among lines that are not JSON, without indentation, and in concatenated files', () => {
  expect(idsIn(`ges":[]}\n${recordJson('a')}\nnot json\nnull\n${recordJson('b')}`)).toEqual([
    null,
    'a',
    null,
    null,
    'b',
  ]);
  expect(idsIn(`[\n${recordJson('a', 1)},\n${recordJson('b', 1)},\n]`.replace(/^ +/gm, ''))).toEqual(['a', 'b']);
  expect(idsIn(`{"conversationHistory":[${recordJson('a')}],}`)).toEqual(['a']);
  expect(idsIn(`\ufeff[${recordJson('a')}]\ufeff${recordJson('b', 2)}${recordJson('c')}`)).toEqual(['a', 'b', 'c']);
});
