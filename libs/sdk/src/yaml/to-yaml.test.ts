import { awkwardText } from '@testing/arbitraries';
import fc from 'fast-check';
import { parse } from 'yaml';
import { toYaml } from './to-yaml.js';

it('writes any text as YAML that reads back the same, in versions 1.1 and 1.2', () => {
  const pieces = fc.constantFrom(
    '\n',
    ' ',
    '\t',
    '\r',
    '#',
    ': ',
    '- ',
    '---',
    'no',
    '~',
    '\u0085',
    '\u2028',
    '1',
    '<<',
    '=',
    '%',
    'a',
  );
  const text = fc.oneof(awkwardText(60), fc.string({ unit: pieces, maxLength: 8 }));
  const property = fc.property(text, text, (key, value) => {
    const data = { list: [{ output: value, [key]: value }] };
    for (const version of ['1.1', '1.2']) expect(parse(toYaml(data), { version })).toEqual(data);
  });
  fc.assert(property, { numRuns: 2000 });
});
