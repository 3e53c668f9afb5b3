import { bundleBranchName } from './branch-name.js';

const items = (...ids) => ids.map((item) => ({ item }));

it("names a bundle's branch after its items, and adds a counter if that name is taken", () => {
  expect(bundleBranchName(items('7', '8'), (name) => ['bundle/7-8', 'bundle/7-8-2'].includes(name))).toBe(
    'bundle/7-8-3',
  );
});

it('lists fewer items in a name that is too long', () => {
  const [a, b, c] = ['a', 'b', 'c'].map((letter) => letter.repeat(40));
  expect(bundleBranchName(items(a, b, c), () => false)).toBe(`bundle/${a}-${b}-and-1-more`);
});
