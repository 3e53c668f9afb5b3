import { hash } from 'node:crypto';
import { profile } from '@testing';
import { check } from './check.js';

const registered = ['k1', 'registered', profile('a')];
const attached = (key) => [key, 'attached', { ttlMs: 10_000, via: 'http' }];
const moved = (key, from, to) => [key, 'transitioned', { from, to, trigger: 'report' }];

/** Event number n is written at n seconds. */
function logOf(...changes) {
  const log = [];
  for (const [index, [commandid, name, data]] of changes.entries()) {
    const prevhash = log.at(-1) && hash('sha256', JSON.stringify(log.at(-1).event));
    const [revision, type] = [index + 1, `wakeline.agent.${name}.v1`];
    const time = new Date(revision * 1000).toISOString();
    log.push({
      position: revision,
      event: { id: `e${revision}`, source: '/agents/a', type, time, revision, prevhash, commandid, data },
    });
  }
  return log;
}

const stored = (revision) => ({ is: 'acknowledged', position: revision, revision, eventId: `e${revision}` });
const refused = (reason) => ({ is: 'refused', reason });
function sent(key, verb, input, [beganMs, endedMs], answer, retried = false) {
  return { key, kind: 'agent', id: 'a', verb, input, beganMs, endedMs, answer, retried };
}
const rules = (operations, log) => check(operations, log).map(({ rule }) => rule);

const start = sent('k2', 'transition', { to: 'starting' }, [1900, 2100], stored(2));
const started = logOf(registered, moved('k2', 'unknown', 'starting'));

it('passes a sound history, with a refusal from before an event that it raced with', () => {
  const early = sent('k3', 'transition', { to: 'running' }, [2050, 2200], refused('invalid_transition'));
  expect(rules([start, early], started)).toEqual([]);
});

it('finds a refusal from a state that was over before the command began', () => {
  const stale = sent('k3', 'transition', { to: 'running' }, [2150, 2200], refused('invalid_transition'));
  expect(rules([start, stale], started)).toEqual(['contradicted refusal']);
});

it('finds a refused command in the log, unless an earlier attempt made it after the refusal', () => {
  const log = logOf(registered, moved('k2', 'unknown', 'starting'), moved('k3', 'starting', 'running'));
  const run = (times, retried) =>
    sent('k3', 'transition', { to: 'running' }, times, refused('invalid_transition'), retried);
  expect(rules([start, run([1500, 1800], false)], log)).toEqual(['contradicted refusal']);
  expect(rules([start, run([1500, 1800], true)], log)).toEqual([]);
  expect(rules([start, run([2500, 3500], true)], log)).toEqual(['contradicted refusal']);
});

it('finds an acknowledged command that is lost', () => {
  expect(rules([start], logOf(registered))).toEqual(['lost']);
});

it('finds a command that was applied twice', () => {
  const log = logOf(
    registered,
    moved('k2', 'unknown', 'starting'),
    moved('x', 'starting', 'failed'),
    moved('k2', 'failed', 'starting'),
  );
  expect(rules([start], log)).toEqual(['applied twice']);
});

it("finds two holders: in a grant, in an old holder's write, and in its heartbeat", () => {
  expect(rules([], logOf(registered, attached('k2'), attached('k3')))).toEqual(['two holders']);
  const handedOver = [registered, attached('k2'), ['x', 'detached', { trigger: 'lease_expired' }], attached('k4')];
  const write = sent('k5', 'transition', { to: 'starting', lease: 'e2' }, [4900, 5100], stored(5));
  expect(rules([write], logOf(...handedOver, moved('k5', 'unknown', 'starting')))).toEqual(['two holders']);
  const beat = sent('k5', 'heartbeat', { lease: 'e2' }, [4500, 4600], { ...stored(4), eventId: null });
  expect(rules([sent('k4', 'attach', {}, [3900, 4100], stored(4)), beat], logOf(...handedOver))).toEqual([
    'two holders',
  ]);
});

it('finds a fork, and a command that never got an answer', () => {
  expect(rules([], [...started, started[1]])).toContain('forked history');
  expect(rules([{ ...start, answer: { is: 'failed', error: 'internal' } }], started)).toEqual(['no answer']);
});
