import { hash } from 'node:crypto';
import { profile } from '@testing';
import { checkCommands } from './check-commands.js';

// A change is `[idempotency key, event name, event data]`.
const registered = ['k1', 'registered', profile('a')];
const attached = (key) => [key, 'attached', { ttlMs: 10_000, via: 'http' }];
const transitioned = (key, from, to) => [key, 'transitioned', { from, to, trigger: 'report' }];

/** Builds one agent's log. Event number n has the id `e<n>`, and is written at n seconds. */
function logOf(...changes) {
  const log = [];
  for (const [index, [commandid, name, data]] of changes.entries()) {
    const prevhash = log.at(-1) && hash('sha256', JSON.stringify(log.at(-1).event));
    const revision = index + 1;
    const type = `wakeline.agent.${name}.v1`;
    const time = new Date(revision * 1000).toISOString();
    log.push({
      position: revision,
      event: { id: `e${revision}`, source: '/agents/a', type, time, revision, prevhash, commandid, data },
    });
  }
  return log;
}

const acknowledged = (revision) => ({ is: 'acknowledged', position: revision, revision, eventId: `e${revision}` });
const refused = (reason) => ({ is: 'refused', reason });
function operation(key, verb, input, [beganMs, endedMs], answer, retried = false) {
  return { key, kind: 'agent', id: 'a', verb, input, beganMs, endedMs, answer, retried };
}
const brokenRules = (operations, log) => checkCommands(operations, log).map(({ rule }) => rule);

const start = operation('k2', 'transition', { to: 'starting' }, [1900, 2100], acknowledged(2));
const started = logOf(registered, transitioned('k2', 'unknown', 'starting'));

it('accepts a refusal from the state before an event that the command raced with', () => {
  const early = operation('k3', 'transition', { to: 'running' }, [2050, 2200], refused('invalid_transition'));
  expect(brokenRules([start, early], started)).toEqual([]);
});

it('finds a refusal from a state that was outdated before the command began', () => {
  const stale = operation('k3', 'transition', { to: 'running' }, [2150, 2200], refused('invalid_transition'));
  expect(brokenRules([start, stale], started)).toEqual(['contradicted refusal']);
});

it('finds a refused command in the log, unless an earlier attempt made it after the refusal', () => {
  const log = logOf(registered, transitioned('k2', 'unknown', 'starting'), transitioned('k3', 'starting', 'running'));
  const run = (times, retried) =>
    operation('k3', 'transition', { to: 'running' }, times, refused('invalid_transition'), retried);
  expect(brokenRules([start, run([1500, 1800], false)], log)).toEqual(['contradicted refusal']);
  expect(brokenRules([start, run([1500, 1800], true)], log)).toEqual([]);
  expect(brokenRules([start, run([2500, 3500], true)], log)).toEqual(['contradicted refusal']);
});

it('finds an acknowledged command that is lost', () => {
  expect(brokenRules([start], logOf(registered))).toEqual(['lost']);
});

it('finds a command that was applied twice', () => {
  const log = logOf(
    registered,
    transitioned('k2', 'unknown', 'starting'),
    transitioned('x', 'starting', 'failed'),
    transitioned('k2', 'failed', 'starting'),
  );
  expect(brokenRules([start], log)).toEqual(['applied twice']);
});

it("lets one decision of a schedule's timer account for times in a row, and for no time twice", () => {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const set = { timing: { everyMs: 1000, since: at(0) }, overlap: 'allow', catchUpMs: 0, start: '{}', nextAt: at(1) };
  const fired = (seconds) => ['k2', 'fired', { time: at(seconds), nextAt: at(seconds + 1) }];
  function rulesOf(second, overrides) {
    const log = logOf(['k1', 'set', set], fired(1), second);
    for (const [index, { event }] of log.entries()) {
      const type = event.type.replace('agent', 'schedule');
      const prevhash = log[index - 1] && hash('sha256', JSON.stringify(log[index - 1].event));
      Object.assign(event, { source: '/schedules/s', type, authid: 'sweeper', time: at(9), prevhash });
    }
    Object.assign(log.at(-1).event, overrides);
    return brokenRules([], log);
  }
  expect(rulesOf(fired(2))).toEqual([]);
  expect(rulesOf(fired(1))).toEqual(['applied twice']);
  expect(rulesOf(fired(2), { time: at(10) })).toEqual(['applied twice']);
  expect(rulesOf(fired(2), { authid: 'clients' })).toEqual(['applied twice']);
});

it("lets one decision of an account's timer charge several calls, and lets no other charges share a key", () => {
  const held = (call) => [`hold-${call}`, 'held', { call, amount: { nanoUsd: 1, tokens: 1 }, name: 'cap', period: '' }];
  function rulesOf(call, overrides = {}) {
    const log = logOf(held('a'), held('b'), ['k', 'charged', { call: 'a' }], ['k', 'charged', { call }]);
    for (const [index, { event }] of log.entries()) {
      const type = event.type.replace('agent', 'account');
      const prevhash = log[index - 1] && hash('sha256', JSON.stringify(log[index - 1].event));
      Object.assign(event, { source: '/accounts/x', type, authid: 'sweeper', time: log[0].event.time, prevhash });
    }
    Object.assign(log.at(-1).event, overrides);
    return brokenRules([], log);
  }
  expect(rulesOf('b')).toEqual([]);
  expect(rulesOf('a')).toEqual(['applied twice']);
  expect(rulesOf('b', { time: new Date(9000).toISOString() })).toEqual(['applied twice']);
  expect(rulesOf('b', { authid: 'courier' })).toEqual(['applied twice']);
});

it('lets one command open a wait and give it a kept signal, and lets no other events of a run share a key', () => {
  const wait = { step: 'go', kind: 'signal' };
  const start = { workflow: 'w', goal: 'g', agent: 'a', pool: 'p', context: '{}', rcId: 'r', persistent: false };
  function rulesOf(name, data, seconds = 0) {
    const initialized = ['k1', 'initialized', { ...start, budget: {}, fingerprint: 'f' }];
    const log = logOf(initialized, ['k2', 'awaited', wait], ['k2', name, data]);
    for (const [index, { event }] of log.entries()) {
      const type = event.type.replace('agent', 'run');
      const prevhash = log[index - 1] && hash('sha256', JSON.stringify(log[index - 1].event));
      Object.assign(event, { source: '/runs/r', type, time: new Date(index * seconds * 1000).toISOString(), prevhash });
    }
    return brokenRules([], log);
  }
  expect(rulesOf('resolved', wait)).toEqual([]);
  expect(rulesOf('resolved', wait, 1)).toEqual(['applied twice']);
  expect(rulesOf('resolved', { ...wait, step: 'other' })).toEqual(['applied twice']);
  expect(rulesOf('awaited', wait)).toEqual(['applied twice']);
});

it("finds two holders: in a grant, in an old holder's write, and in its heartbeat", () => {
  expect(brokenRules([], logOf(registered, attached('k2'), attached('k3')))).toEqual(['two holders']);
  const handedOver = [registered, attached('k2'), ['x', 'detached', { trigger: 'lease_expired' }], attached('k4')];
  const write = operation('k5', 'transition', { to: 'starting', lease: 'e2' }, [4900, 5100], acknowledged(5));
  expect(brokenRules([write], logOf(...handedOver, transitioned('k5', 'unknown', 'starting')))).toEqual([
    'two holders',
  ]);
  const beat = operation('k5', 'heartbeat', { lease: 'e2' }, [4500, 4600], { ...acknowledged(4), eventId: null });
  expect(
    brokenRules([operation('k4', 'attach', {}, [3900, 4100], acknowledged(4)), beat], logOf(...handedOver)),
  ).toEqual(['two holders']);
});

it('finds a fork, and a command that never got an answer', () => {
  expect(brokenRules([], [...started, started[1]])).toContain('forked history');
  expect(brokenRules([{ ...start, answer: { is: 'failed', error: 'internal' } }], started)).toEqual(['no answer']);
});
