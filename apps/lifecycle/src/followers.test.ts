import { jest } from '@jest/globals';
import { agent, validate } from '@wakeline/domain';
import { advance } from '@wakeline/log';
import { followers } from './followers.js';

// Jest can't load Nest's HTTP adapter on Node 20, and a task takes only its span from there.
jest.unstable_mockModule('@wakeline/service', () => ({ startSpan() {}, traceparentIn() {} }));
const { Task } = await import('./task.js');

function task(verb, input, commandId, more) {
  const command = agent.commands[verb];
  const origin = { authtype: 'none', authid: 'ops', role: 'admin', via: 'nats', commandId };
  return new Task({ kind: agent, id: 'a', verb, command, input: validate(command.input, input), origin, ...more });
}
const move = (to, commandId, more) => task('transition', { to }, commandId, more);
const propose = (next, before) => next.propose(next.decide(before?.state, {}, 0), before, {}, 0);

const registered = propose(task('register', { name: 'a', version: '1' }, 'old'));
const entity = advance(agent, undefined, { ...registered, head: { ...registered, position: 1 } });
const first = propose(move('starting', 'first'), registered);
const behind = (waiting, beside = async () => ({ facts: undefined })) => followers(first, waiting, entity, { beside });

it('decides each on the state that the one before leaves, and chains their events', async () => {
  const chain = await behind(['running', 'paused', 'running'].map((to) => move(to)));
  expect(chain.map(({ event }) => [event.revision, event.data.from, event.prevhash])).toEqual([
    [3, 'starting', first.hash],
    [4, 'running', chain[0].hash],
    [5, 'paused', chain[1].hash],
  ]);
});

it('takes no more than an entity can remember', async () => {
  const many = Array.from({ length: 100 }, (_, index) => move(index % 2 ? 'paused' : 'running'));
  expect(await behind(many)).toHaveLength(15);
});

it.each([
  ['a refusal', () => move('starting')],
  ['a repeat of an earlier command', () => move('paused', 'old')],
  ['a repeat of one in the chain', () => move('paused', 'first')],
  ['a command whose caller has given up', () => move('paused', undefined, { delayMs: 6000 })],
  ['a decider that throws', () => move('paused', undefined, { command: { decide: () => JSON.parse('') } })],
])('stops before %s, and lets nothing overtake it', async (_, second) => {
  expect(await behind([move('running'), second(), move('stopping')])).toHaveLength(1);
});

it.each([
  ['need its state', async () => undefined],
  ["can't be read", () => Promise.reject(new Error('away'))],
])('stops before a command whose facts %s', async (_, read) => {
  const waiting = ['running', 'paused', 'running'].map((to) => move(to));
  expect(await behind(waiting, async (one) => (one === waiting[1] ? read() : {}))).toHaveLength(1);
});
