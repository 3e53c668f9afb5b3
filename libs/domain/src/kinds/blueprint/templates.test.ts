import { awkwardText } from '@testing/arbitraries';
import fc from 'fast-check';
import { asJson, parseWithLiterals, withLiterals } from './literal.js';
import { render, renderArguments, renderText } from './templates.js';

const scope = {
  steps: { a: { output: 'line\n' }, b: { output: { items: [1, 2], none: null } } },
  goal: '${{ steps }}',
};

it.each([
  ['${{ steps.a.output }}', 'line\n'],
  ['<${{steps.a.output}}>', '<line>'],
  ['${{ steps.b.output.items }}', [1, 2]],
  ['${{ steps.b.output.items.1 }} of ${{ steps.b.output.items }}', '2 of [1,2]'],
  [{ deep: ['${{ steps.b.output.none }}'] }, { deep: [null] }],
  ['${{ memory.head || HEAD~20 }}', 'HEAD~20'],
  ['${{ steps.b.output.none || 0 }}', 0],
  ["${{ steps.c || '' }}", ''],
  ['$${{ steps }} {{.State}} ${HOME}', '${{ steps }} {{.State}} ${HOME}'],
  ['${{ goal }}!', '${{ steps }}!'],
])('renders %j', (template, value) => expect(render(template, scope)).toEqual(value));

it.each(['${{ steps.c.output }}', '${{ steps.constructor }}', '${{ steps.a.output.length }}'])(
  'finds no value for %s',
  (template) => expect(() => render(template, scope)).toThrow(`"${template}" has no value`),
);

it.each(['3.10', '1.0', '1e3', '-0', '007', '12345678901234567890', '[1.10,"2.0",3]', 'null'])(
  'keeps the fallback %s as it was typed',
  (fallback) => expect(renderText(`\${{ none || ${fallback} }}`, scope)).toBe(fallback),
);

it('takes null for a missing value wherever it would become text', () => {
  const none = '${{ steps.b.output.none }}';
  expect(() => renderText(none, scope)).toThrow(`"${none}" has no value`);
  expect(() => renderArguments(none, scope)).toThrow(`"${none}" has no value`);
  expect(() => render({ word: `--to=${none}` }, scope)).toThrow(`"${none}" has no value`);
  expect(() => renderArguments('${{ list }}', { list: ['a', null] })).toThrow('Item 1 of "${{ list }}" has no value');
});

it('writes JSON as it was read, and ignores a spelling that does not match its value', () => {
  const json = String.raw`{"a":[1.10,{"b":-2E3}],"1.0 \" 2.0\\":"3.0","c":null}`;
  expect(asJson(parseWithLiterals(json))).toBe(json);
  expect(asJson(withLiterals([3.2, 'x', true], ['3.10', '1.0', 'False']))).toBe('[3.2,"x",true]');
});

it('inserts any text unchanged', () =>
  fc.assert(
    fc.property(awkwardText(40), (text) => render('<${{ text }}>', { text: `$&${text}$1` }) === `<$&${text}$1>`),
  ));

it('refuses to repeat a large value beyond the size limit', () =>
  expect(() => render('${{ big }}'.repeat(10_000), { big: 'x'.repeat(2 ** 20) })).toThrow('longer than 8 MiB'));
