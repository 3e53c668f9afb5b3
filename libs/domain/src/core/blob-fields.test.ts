import { z } from 'zod';
import { blobFields, blobRefsIn, Content, deflate, inflate, KINDS } from '../index.js';

const ref = (letter) => ({ digest: letter.repeat(64), bytes: 1 });
const Note = z.object({
  text: Content.describe('What it says').optional(),
  files: z.array(z.object({ content: Content })).default([]),
  plain: z.string(),
  parameters: z.unknown(),
});

it('finds blobs only in the fields that are declared', async () => {
  const note = { text: ref('a'), files: [{ content: 'short' }, { content: ref('b') }], parameters: ref('c') };
  expect(blobRefsIn(Note, note)).toEqual([ref('a'), ref('b')]);
  expect(await inflate(Note, note, async ({ digest }) => digest[0])).toEqual({
    text: 'a',
    files: [{ content: 'short' }, { content: 'b' }],
    parameters: ref('c'),
  });
});

it('keeps a long text in an undeclared field inline, even if a declared field has the same text', async () => {
  const long = 'x'.repeat(300_000);
  const note = { text: long, plain: long, parameters: { default: `${long}y` } };
  expect(await deflate(Note, note, async () => ref('a'))).toEqual({ ...note, text: ref('a') });
});

it.each(KINDS)(
  'marks exactly those commands and queries of $name that can refer to a blob',
  ({ commands, queries }) => {
    const hasBlobField = (schema) => blobFields(schema).length > 0;
    for (const [verb, { blobs, input }] of Object.entries(commands)) {
      expect([verb, blobs !== undefined]).toEqual([verb, hasBlobField(input)]);
    }
    for (const [verb, { blobs, output }] of Object.entries(queries)) {
      expect([verb, blobs ?? false]).toEqual([verb, hasBlobField(output)]);
    }
  },
);
