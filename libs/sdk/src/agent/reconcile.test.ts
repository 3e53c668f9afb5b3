import { AGENT_STATES, NEXT } from '@wakeline/domain';
import { chooseHolderAction, shortestPath } from './reconcile.js';

it.each([
  ['starting', 'start', 'stopped', false, { type: 'carry-out-order' }],
  ['stopping', 'stop', 'starting', true, { type: 'carry-out-order' }],
  ['running', 'pause', 'running', true, { type: 'none' }],
  ['starting', 'start', 'stopping', true, { type: 'none' }],
  ['stopping', 'stop', 'unknown', false, { type: 'report-state', state: 'stopped' }],
  ['stopping', 'stop', 'failed', false, { type: 'report-state', state: 'failed' }],
  ['starting', 'start', 'running', false, { type: 'report-state', state: 'running' }],
  ['failed', null, 'running', true, { type: 'stop-as-failed' }],
  ['failed', null, 'stopped', false, { type: 'none' }],
])(
  'for an agent that is %s in the log with the order %s, and %s in its process (busy: %s), chooses %j',
  (loggedState, verb, localState, isBusy, action) => {
    const logged = { state: loggedState, order: verb && { verb } };
    expect(chooseHolderAction(logged, localState, isBusy)).toMatchObject(action);
  },
);

it('finds a path of allowed transitions from any state to any state but unknown', () => {
  for (const from of AGENT_STATES) {
    for (const to of AGENT_STATES.filter((state) => state !== 'unknown')) {
      let state = from;
      for (const transition of shortestPath(from, to)) {
        expect(transition.from).toBe(state);
        expect(NEXT[state]).toContain(transition.to);
        state = transition.to;
      }
      expect(state).toBe(to);
    }
  }
});
