import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import { agent, watchOf } from '../../index.js';

const HERE = { holder: 'here:1', host: 'here', lock: 'lock-1' };
const THERE = { holder: 'there:2', host: 'there', lock: 'lock-2' };
const mustWait = { outcome: 'refuse', reason: 'holder_may_run' };
const attached = { changes: [{ name: 'attached' }] };
const UNCHANGED = { outcome: 'unchanged' };

/** An agent that is held under the lease `e2`. */
const held = (terms = HERE, profile = {}) =>
  new Given(agent, 'a').do('register', { name: 'a', version: '1', ...profile }).do('attach', terms);
/** An agent whose lease `e2` has expired. */
const lost = (terms, profile) => held(terms, profile).do('expire', { lease: 'e2' });

it.each([
  ['expiry', () => lost()],
  [
    'expiry while it was at rest',
    () => held().do('transition', { to: 'failed', lease: 'e2' }).do('expire', { lease: 'e2' }),
  ],
  ['an operator', () => held().do('transition', { to: 'failed' })],
  ['a restore', () => held().do('expire', { lease: 'e2', restore: { id: 'r', correlationId: 'r' } })],
  ['retiring', () => held().do('retire').do('register', { name: 'a', version: '1' })],
])('makes a successor wait when a lease was ended by %s', (_, given) => {
  for (const terms of [HERE, THERE, {}, { replaces: 'e1' }]) {
    expect(given().when('attach', terms)).toMatchObject(mustWait);
  }
  expect(given().when('attach', { ...HERE, replaces: 'e2' })).toMatchObject(attached);
  expect(given().when('attach', { ...THERE, takeOver: true }).changes[0].data.takeOver).toBe(true);
  expect(given().do('release').when('attach', THERE)).toMatchObject(attached);
  expect(given().do('detach', { lease: 'e2' }).when('attach', THERE)).toMatchObject(attached);
});

it('makes no successor wait for a holder that detached, or that named no host', () => {
  expect(held().do('detach', { lease: 'e2' }).when('attach', THERE)).toMatchObject(attached);
  expect(lost({ holder: 'plain' }).when('attach', THERE)).toMatchObject(attached);
  expect(replayStored(agent).states.filter((state) => state.lostHolder)).toEqual([]);
});

it('makes a successor on the same host check the lock, even after a release and with takeOver', () => {
  expect(
    lost()
      .do('release')
      .when('attach', { ...HERE, takeOver: true }),
  ).toMatchObject(mustWait);
});

it('refuses a release or a takeover while the lease lasts, and a release that names another lease', () => {
  expect(held().when('release')).toMatchObject({ reason: 'lease_held' });
  expect(held().when('attach', { ...THERE, takeOver: true })).toMatchObject({ reason: 'lease_held' });
  expect(lost().when('release', { lease: 'e1' })).toMatchObject({ reason: 'state_mismatch' });
  expect(lost().do('release').when('release')).toEqual(UNCHANGED);
});

it('makes a successor wait one TTL for a holder that freezes', () => {
  const given = lost({ ...HERE, whenCutOff: 'freeze', ttlMs: 5000 });
  given.ms += 4999;
  expect(given.when('attach', THERE)).toMatchObject(mustWait);
  expect(given.when('attach', { ...HERE, takeOver: true })).toMatchObject(mustWait);
  expect(given.do('release').when('attach', THERE)).toMatchObject(mustWait);
  expect(given.when('attach', { ...HERE, replaces: 'e2' })).toMatchObject(attached);
  given.ms += 1;
  expect(given.when('attach', THERE)).toMatchObject(attached);
});

it("records once that a successor waits, explains the wait in the agent's reason, and does not retire meanwhile", () => {
  const given = lost(HERE, { ephemeral: true });
  const { reason } = given.state;
  expect(given.when('wait', { lease: 'e1' })).toEqual(UNCHANGED);
  given.do('wait', { lease: 'e2', holder: 'there:2' });
  expect(given.when('wait', { lease: 'e2', holder: 'there:3' })).toEqual(UNCHANGED);
  expect([given.state.reason, watchOf(agent, given.state).dueMs]).toEqual([
    expect.stringContaining('--take-over'),
    null,
  ]);
  expect(given.do('release').state.reason).toBe(reason);
});

it('offers a release to a successor on another host, though an earlier one saw the lock', () => {
  const given = lost().do('wait', { lease: 'e2', holder: 'here:2', seesLock: true });
  expect(given.state.reason).toContain('still runs');
  expect(given.do('wait', { lease: 'e2', holder: 'there:3' }).state.reason).toContain('wakeline agent release a');
});

it('explains the wait for exactly as long as a successor waits, even across an order that lapses', () => {
  const { reason } = lost().state;
  const lapse = (given) => {
    given.ms += 30_000;
    return given.do('fire').state;
  };
  const waiting = lost().do('wait', { lease: 'e2' }).state.reason;
  expect(lapse(lost().do('start').do('wait', { lease: 'e2' }))).toMatchObject({ state: 'failed', reason: waiting });
  expect(lapse(lost().do('wait', { lease: 'e2' }).do('start'))).toMatchObject({ state: 'failed', reason: waiting });
  expect(lapse(lost().do('wait', { lease: 'e2' }).do('start').do('release'))).toMatchObject({ reason });
});

it('raises the fence with each lease, also when the clock goes back or a restore has lost leases', () => {
  const given = held();
  const { fence } = given.state;
  given.ms -= 60_000;
  expect(given.do('detach', { lease: 'e2' }).do('attach').state.fence).toBe(fence + 1);

  const restored = held();
  restored.ms += 1000;
  expect(restored.do('detach', { lease: 'e2' }).do('attach').state.fence).toBeGreaterThan(given.state.fence);
});
