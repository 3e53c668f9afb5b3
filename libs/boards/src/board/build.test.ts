import { bundleBranch } from './build.js';

const items = (...ids) => ids.map((item) => ({ item }));

it("names a bundle's branch after its items, with a counter if that is taken", () => {
  expect(bundleBranch(items('7', '8'), (name) => ['bundle/7-8', 'bundle/7-8-2'].includes(name))).toBe('bundle/7-8-3');
});

it('shortens a name that is too long', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((letter) => letter.repeat(40));
  expect(bundleBranch(items(a, b, c), () => false)).toBe(`bundle/${a}-${b}-and-1-more`);
});
