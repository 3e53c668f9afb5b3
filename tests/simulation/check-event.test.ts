import { TestKernel } from '@testing/kernel';
import { checkEvent } from './check-event.js';
import { History } from './history.js';
import { recordingStorage } from './recording-storage.js';

let history, kernel, lease;

/** The rules that the last event breaks, once a test has falsified it or what the checks know of it. */
function rulesBrokenBy(falsify = () => {}) {
  const last = history.events.at(-1);
  falsify(last);
  checkEvent(last, history, undefined);
  return history.violations.map(({ rule }) => rule);
}

beforeEach(async () => {
  history = new History();
  kernel = new TestKernel(recordingStorage(history));
  await kernel.send('agent', 'a', 'register', { name: 'a', version: '1' }, { commandId: 'first' });
  ({ lease } = await kernel.send('agent', 'a', 'attach', { ttlMs: 60_000 }));
  await kernel.send('agent', 'a', 'transition', { to: 'starting', lease }, { commandId: 'last' });
});

it('finds nothing wrong with a valid event', () => {
  history.commands.set('last', { verb: 'transition', input: { lease }, arrivals: 1 });
  expect(rulesBrokenBy()).toEqual([]);
});

it.each([
  ['forked history', ({ event }) => (event.prevhash = 'another')],
  ['applied twice', ({ event }) => (event.commandid = 'first')],
  ['untrue refusal', () => history.commands.set('last', { input: {}, arrivals: 1, wasRefused: true })],
  ['two holders', (last) => (last.state = { ...last.state, lease: { id: 'another' } })],
  ['write under an old lease', () => history.commands.set('last', { verb: 'transition', input: { lease: 'old' } })],
  ['lease expired without silence', ({ data }) => (data.trigger = 'lease_expired')],
  ['early timer', ({ event }) => (event.authid = 'sweeper')],
])('reports an event that breaks the rule "%s"', (rule, falsify) => {
  expect(rulesBrokenBy(falsify)).toEqual([rule]);
});

it('finds an erasure that has left an event', async () => {
  await kernel.send('memory', 'm', 'remember', { agent: 'a', text: 'A secret' });
  await kernel.send('memory', 'm', 'forget');
  await kernel.stop();
  expect(rulesBrokenBy(() => (history.eventsOf('memory', 'm')[0].isErased = false))).toEqual(['unfinished erasure']);
});
