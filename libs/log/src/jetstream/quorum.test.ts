import { Quorum } from './quorum.js';

const silentFor = (ms) => ({ active: ms * 1e6, current: false });
const infoOf = (...replicas) => ({ config: { num_replicas: replicas.length + 1 }, cluster: { replicas } });

it.each([
  ['that has no peers', infoOf()],
  ['in contact with one of two peers', infoOf(silentFor(900), silentFor(60_000))],
  ['in contact with two of four peers', infoOf(silentFor(9000), silentFor(1), silentFor(0), silentFor(2))],
])('trusts a leader %s', async (_, info) => {
  await expect(new Quorum(async () => info).confirm(0)).resolves.toBeUndefined();
});

it.each([
  ['whose peers are silent', infoOf(silentFor(3000), silentFor(3500))],
  ['that has never had contact with its peers', infoOf(silentFor(0), silentFor(0))],
  ['in contact with only one of four peers', infoOf(silentFor(1), silentFor(9000), silentFor(9000), silentFor(9000))],
])('does not trust a leader %s', async (_, info) => {
  await expect(new Quorum(async () => info).confirm(0)).rejects.toThrow(/has not heard/);
});

it('trusts a leader only until another could be elected, and not after a reconnection', async () => {
  const answers = [infoOf(silentFor(500), silentFor(700))];
  const quorum = new Quorum(() => (answers[0] ? Promise.resolve(answers.pop()) : new Promise(() => {})));
  await quorum.confirm(10_000);
  expect([quorum.isLeaderTrusted(12_499), quorum.isLeaderTrusted(12_500)]).toEqual([true, false]);
  quorum.forget();
  expect(quorum.isLeaderTrusted(10_001)).toBe(false);
});
