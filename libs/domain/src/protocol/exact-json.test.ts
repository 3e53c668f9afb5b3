import fc from 'fast-check';
import { LargeNumber, parseWithLargeNumbers, stringifyWithLargeNumbers } from './exact-json.js';

it('gives large numbers back as they were written, and leaves digits in strings alone', () => {
  const text = String.raw`{"id":1234567890123456789,"a\"9007199254740993":["\\",-9007199254740993,1e400,9007199254740992,0.5]}`;
  expect(parseWithLargeNumbers(text)).toMatchObject({ id: new LargeNumber('1234567890123456789') });
  expect(stringifyWithLargeNumbers(parseWithLargeNumbers(text))).toBe(text);
});

it('writes and reads any other JSON as JSON does', () => {
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const text = JSON.stringify(value);
      expect([stringifyWithLargeNumbers(value), stringifyWithLargeNumbers(parseWithLargeNumbers(text))]).toEqual([
        text,
        text,
      ]);
    }),
  );
});
