import { AGENT_STATES, NEXT } from '@wakeline/domain';
import { nextStep, route } from './reconcile.js';

it.each([
  ['starting', 'start', 'stopped', false, { do: 'obey' }],
  ['stopping', 'stop', 'starting', true, { do: 'obey' }],
  ['running', 'pause', 'running', true, { do: 'nothing' }],
  ['starting', 'start', 'stopping', true, { do: 'nothing' }],
  ['stopping', 'stop', 'unknown', false, { do: 'report', to: 'stopped' }],
  ['stopping', 'stop', 'failed', false, { do: 'report', to: 'failed' }],
  ['starting', 'start', 'running', false, { do: 'report', to: 'running' }],
  ['failed', null, 'running', true, { do: 'halt' }],
  ['failed', null, 'stopped', false, { do: 'nothing' }],
])('logged as %s with the order %s, and %s here (busy: %s)', (state, verb, here, busy, step) => {
  expect(nextStep({ state, order: verb && { verb } }, here, busy)).toMatchObject(step);
});

it('finds a legal route to every state that can be reached', () => {
  for (const from of AGENT_STATES) {
    for (const to of AGENT_STATES.filter((state) => state !== 'unknown')) {
      const end = route(from, to).reduce(
        (state, move) => (move.from === state && NEXT[state].includes(move.to) ? move.to : 'illegal'),
        from,
      );
      expect(end).toBe(to);
    }
  }
});
