import { checkLedger } from './check-ledger.js';

const amount = { nanoUsd: 5, tokens: 1 };
const held = (call, period = '') => ['held', { call, amount, period }];
const charged = (call) => ['charged', { call, amount }];
const unconfirmed = (call) => ['charged', { call }];

function brokenRules(kind, changes) {
  const log = changes.map(([name, data = {}], index) => ({
    position: index + 1,
    event: { source: `/${kind}s/x`, type: `wakeline.${kind}.${name}.v1`, data },
  }));
  return checkLedger(log).map(({ rule }) => rule);
}

it.each([
  [['opened', 'closed'], []],
  [['opened', 'closed', 'closed', 'posted'], []],
  [['refused'], []],
  [['opened'], ['open call']],
])('finds that a call with the events %j breaks the rules %j', (names, rules) => {
  const changes = names.map((name) => [name]);
  expect(brokenRules('call', changes)).toEqual(rules);
});

it.each([
  ['charges each hold', [held('a'), held('b'), ['checked'], charged('b'), unconfirmed('a')], []],
  ['replaces an unconfirmed charge', [held('a'), unconfirmed('a'), charged('a')], []],
  ['ends a hold with its period', [held('a', '2026-03'), held('b', '2026-04'), charged('b')], []],
  ['keeps a hold', [held('a'), held('b'), charged('b')], ['stuck hold']],
  ['holds a call again', [held('a'), charged('a'), held('a'), charged('a')], ['held twice']],
  ['charges a call again', [held('a'), charged('a'), charged('a')], ['charged with no hold']],
  ['counts a whole hold again', [held('a'), unconfirmed('a'), unconfirmed('a')], ['charged with no hold']],
  ['charges a call that it never held', [held('a'), charged('a'), charged('b')], ['charged with no hold']],
])('judges an account that %s', (_, changes, rules) => {
  expect(brokenRules('account', changes)).toEqual(rules);
});
