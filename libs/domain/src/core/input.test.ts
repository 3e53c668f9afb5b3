import fc from 'fast-check';
import {
  canonical,
  measureJson,
  natsOptions,
  nestsDeeperThan,
  parseBody,
  parseWithUnsafeIntegersAsText,
  Register,
  validate,
} from '../index.js';

const parse = (text) => parseBody(Buffer.from(text));
const nested = (depth) => '{"a":'.repeat(depth) + '1' + '}'.repeat(depth);

it('parses a body that has a byte order mark or CRLF, and takes a blank body for an empty object', () => {
  expect(parse('\ufeff{\r\n  "a": "é"\r\n}\r\n')).toEqual({ a: 'é' });
  expect(parse(' \n')).toEqual({});
});

it('refuses bytes that are not UTF-8, where a lenient reader would change them', () => {
  expect(() => parseBody(Buffer.from('{"a":"é"}', 'latin1'))).toThrow('not valid JSON in UTF-8');
});

it('allows 32 levels of nesting, and refuses any deeper body', () => {
  expect(parse(nested(32))).toBeDefined();
  for (const depth of [33, 50_000]) expect(() => parse(nested(depth))).toThrow('at most 32 levels');
});

it('allows 50,000 values, and counts no bracket or comma inside a string', () => {
  expect(parse(JSON.stringify(Array(50_000).fill('\\"[{,')))).toHaveLength(50_000);
  expect(() => parse(JSON.stringify(Array(50_001).fill(0)))).toThrow('at most 50,000 values in its lists and objects');
});

it('measures the depth of any JSON, and never overestimates its size', () =>
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary-ascii' }), (value) => {
      const { depth, minBytes } = measureJson(Buffer.from(JSON.stringify(value, null, 2)));
      expect([nestsDeeperThan(value, depth), depth === 0 || nestsDeeperThan(value, depth - 1)]).toEqual([false, true]);
      expect(minBytes).toBeLessThanOrEqual(JSON.stringify(value).length);
    }),
  ));

it('names only the size of a map or a text that is too large, and checks none of its parts', () => {
  const labels = Object.fromEntries(Array.from({ length: 65 }, (_, index) => [`k${index}`, index]));
  expect(() => validate(Register, { name: ' '.repeat(257), version: '1', labels })).toThrow(
    /^name must be at most 256 characters; labels must have at most 64 entries$/,
  );
});

it('keeps a long number beside a string of millions of escapes', () => {
  expect(parseWithUnsafeIntegersAsText(`["${'\\n'.repeat(8e6)}",12345678901234567890]`)[1]).toBe(
    '12345678901234567890',
  );
});

it('refuses the key __proto__, which a schema would drop silently', () => {
  expect(() => parse('{"labels":{"__proto__":"x"}}')).toThrow('"__proto__" is reserved');
});

it.each([
  [{}, 'name is required; version is required'],
  [[], 'The request must be an object'],
  [{ name: ' ', version: 1 }, 'name must not be empty; version must be a string'],
  [{ name: 'x'.repeat(257), version: '1' }, 'name must be at most 256 characters'],
  [{ name: 'a', version: '1', lables: {} }, 'unknown field "lables" (known: name, version, capabilities, labels'],
  [{ name: 'a', version: '1', capabilities: [{ name: 'b' }] }, 'capabilities.0.version is required'],
  [{ name: 'a', version: '1', labels: { 'a=b': 'c' } }, 'labels.a=b is a key that must not contain "="'],
  [{ name: 'a', version: '1', retireAfterMs: 5 }, 'retireAfterMs is only for an ephemeral agent'],
])('names what is wrong with %j', (input, message) => {
  expect(() => validate(Register, input)).toThrow(message);
});

it('counts characters, not UTF-16 units', () => {
  expect(validate(Register, { name: '😀'.repeat(256), version: '1' }).name).toHaveLength(512);
});

it('writes equal values as the same canonical JSON, and keeps the order of lists', () => {
  expect(canonical({ b: [{ d: 1, c: 2 }], a: 1 })).toBe(canonical({ a: 1, b: [{ c: 2, d: 1 }] }));
  expect(canonical([1, 2])).not.toBe(canonical([2, 1]));
});

it('takes credentials out of a NATS URL, and never repeats them in an error', () => {
  expect(natsOptions('nats://me:p%40ss@a:1, b:2')).toMatchObject({ servers: ['a:1', 'b:2'], user: 'me', pass: 'p@ss' });
  expect(() => natsOptions('http://me:secret@a')).toThrow(/^A NATS URL must look like nats:\/\/127.0.0.1:4222$/);
});
