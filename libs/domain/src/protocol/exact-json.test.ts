import fc from 'fast-check';
import { LargeNumber, parseExact, stringifyExact } from './exact-json.js';

it('gives large numbers back as they were written, and leaves digits in strings alone', () => {
  const text = String.raw`{"id":1234567890123456789,"a\"9007199254740993":["\\",-9007199254740993,1e400,9007199254740992,0.5]}`;
  expect(parseExact(text)).toMatchObject({ id: new LargeNumber('1234567890123456789') });
  expect(stringifyExact(parseExact(text))).toBe(text);
});

it('writes and reads any other JSON as JSON does', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value);
      expect([stringifyExact(value), stringifyExact(parseExact(text))]).toEqual([text, text]);
    }),
  );
});
