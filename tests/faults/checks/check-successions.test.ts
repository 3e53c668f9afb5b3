import { checkSuccessions } from './check-successions.js';

const holder = { copy: 'holder', fence: 5 };
const successor = { copy: 'successor', fence: 6 };

it.each([
  [[holder, holder, successor, successor], []],
  [[holder, successor, holder, successor], ['two copies at once']],
  [[holder, { ...successor, fence: 5 }], ['fence did not rise']],
  [[holder, holder], ['no succession']],
  [[successor], ['no succession']],
])('finds that the writes %j break the rules %j', (ticks, rules) => {
  expect(checkSuccessions([{ id: 'a', ticks }]).map(({ rule }) => rule)).toEqual(rules);
});
