import { Quorum } from './quorum.js';

const heard = (ms) => ({ active: ms * 1e6, current: false });
const infoOf = (...replicas) => ({ config: { num_replicas: replicas.length + 1 }, cluster: { replicas } });

it.each([
  ['alone', infoOf()],
  ['with one of two peers', infoOf(heard(900), heard(60_000))],
  ['with two of four peers', infoOf(heard(9000), heard(1), heard(0), heard(2))],
])('trusts a leader %s', async (_, info) => {
  await expect(new Quorum(async () => info).confirm(0)).resolves.toBeUndefined();
});

it.each([
  ['whose peers are silent', infoOf(heard(3000), heard(3500))],
  ['that has never heard its peers', infoOf(heard(0), heard(0))],
  ['with one of four peers', infoOf(heard(1), heard(9000), heard(9000), heard(9000))],
])('does not trust a leader %s', async (_, info) => {
  await expect(new Quorum(async () => info).confirm(0)).rejects.toThrow(/has not heard/);
});

it('trusts it only until another could be elected, and not after a reconnection', async () => {
  const answers = [infoOf(heard(500), heard(700))];
  const quorum = new Quorum(() => (answers[0] ? Promise.resolve(answers.pop()) : new Promise(() => {})));
  await quorum.confirm(10_000);
  expect([quorum.holds(12_499), quorum.holds(12_500)]).toEqual([true, false]);
  quorum.forget();
  expect(quorum.holds(10_001)).toBe(false);
});
