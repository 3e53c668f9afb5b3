import { awkwardText } from '@testing/arbitraries';
import fc from 'fast-check';
import { render } from './templates.js';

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

it('brings any text in as it is', () =>
  fc.assert(
    fc.property(awkwardText(40), (text) => render('<${{ text }}>', { text: `$&${text}$1` }) === `<$&${text}$1>`),
  ));

it('stops before references multiply a large output', () =>
  expect(() => render('${{ big }}'.repeat(10_000), { big: 'x'.repeat(2 ** 20) })).toThrow('longer than 8 MiB'));
