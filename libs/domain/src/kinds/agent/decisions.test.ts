import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import { agent, AGENT_STATES, watchOf } from '../../index.js';

const T0 = Date.parse('2026-01-01T00:00:00.000Z');
const iso = (ms) => new Date(T0 + ms).toISOString();

/** A registered agent. Every command sent with `do` must append an event. */
class GivenAgent extends Given {
  constructor(profile = {}) {
    super(agent, 'a');
    this.do('register', { name: 'scout', version: '1', ...profile });
  }

  do(verb, input) {
    expect(this.when(verb, input)).toHaveProperty('changes');
    return super.do(verb, input);
  }

  transitionsTo(...states) {
    for (const to of states) this.do('transition', { to, lease: this.state.lease?.id });
    return this;
  }

  after(ms) {
    this.ms += ms;
    return this;
  }
}

const TRANSITIONS_TO_REACH = {
  unknown: [],
  starting: ['starting'],
  running: ['starting', 'running'],
  paused: ['starting', 'running', 'paused'],
  stopping: ['starting', 'stopping'],
  stopped: ['starting', 'stopping', 'stopped'],
  failed: ['failed'],
};
/** An agent in a state, with no holder. */
const given = (state, profile) => new GivenAgent(profile).transitionsTo(...TRANSITIONS_TO_REACH[state]);
/** An agent in a state, held under the lease `e2`. */
const held = (state) => new GivenAgent().do('attach').transitionsTo(...TRANSITIONS_TO_REACH[state]);
const refusal = (reason) => ({ outcome: 'refuse', code: 'conflict', reason });
const UNCHANGED = { outcome: 'unchanged' };

describe('transition', () => {
  const ALLOWED = {
    unknown: 'starting failed',
    starting: 'running stopping failed',
    running: 'paused stopping failed',
    paused: 'running stopping failed',
    stopping: 'stopped failed',
    stopped: 'starting',
    failed: 'starting',
  };
  const pairs = AGENT_STATES.flatMap((from) => AGENT_STATES.map((to) => [from, to]));

  it.each(pairs)('from %s to %s is allowed only if the table of states has it', (from, to) => {
    const allowed = ALLOWED[from].split(' ');
    const decision = given(from).when('transition', { to });
    if (allowed.includes(to)) {
      expect(decision.changes[0]).toMatchObject({ name: 'transitioned', data: { from, to } });
      return;
    }
    expect(decision).toMatchObject(refusal('invalid_transition'));
    expect(/can become (.*), not/.exec(decision.detail)[1].split(/, | or /)).toEqual(allowed);
  });

  it('is refused if the agent is not in the state that from names', () => {
    expect(given('paused').when('transition', { from: 'starting', to: 'running' })).toMatchObject(
      refusal('state_mismatch'),
    );
    expect(given('paused').when('transition', { from: 'paused', to: 'running' }).outcome).toBe('emit');
  });

  it('sets startedAt when a start reaches running, keeps it over a pause, and clears it on stop', () => {
    const scout = given('starting').after(1000).transitionsTo('running').after(1000).transitionsTo('paused');
    expect(agent.summarize(scout.state, T0 + 5000)).toMatchObject({ startedAt: iso(1000), uptimeMs: 0 });
    expect(agent.summarize(scout.transitionsTo('running').state, T0 + 5000)).toMatchObject({
      startedAt: iso(1000),
      uptimeMs: 4000,
    });
    expect(agent.summarize(scout.transitionsTo('stopping', 'stopped').state, T0 + 5000)).toMatchObject({
      startedAt: null,
      uptimeMs: 0,
    });
  });
});

describe('register', () => {
  it('changes nothing for the same profile, in any order of keys', () => {
    const scout = given('running', { labels: { a: '1', b: '2' } });
    expect(scout.when('register', { labels: { b: '2', a: '1' }, version: '1', name: 'scout' })).toEqual(UNCHANGED);
  });

  it('never changes the name', () => {
    expect(given('unknown').when('register', { name: 'other', version: '1' })).toMatchObject(refusal('name_fixed'));
  });

  it.each(AGENT_STATES)('changes the version when %s only if the agent is at rest', (state) => {
    const { outcome } = given(state).when('register', { name: 'scout', version: '2' });
    expect(outcome).toBe(['unknown', 'stopped', 'failed'].includes(state) ? 'emit' : 'refuse');
  });

  it('changes labels and capabilities at any time', () => {
    const capabilities = [{ name: 'search', version: '1', metadata: { engine: 'x' } }];
    const { state } = given('running', { labels: { a: '1' } }).do('register', {
      name: 'scout',
      version: '1',
      capabilities,
    });
    expect([state.state, state.labels, state.capabilities]).toEqual(['running', {}, capabilities]);
  });
});

describe('an order', () => {
  const STATE_AFTER_ORDER = {
    start: { unknown: 'starting', stopped: 'starting', failed: 'starting' },
    stop: { starting: 'stopping', running: 'stopping', paused: 'stopping' },
    pause: { running: 'running' },
    resume: { paused: 'paused' },
  };

  it.each(Object.keys(STATE_AFTER_ORDER).flatMap((verb) => AGENT_STATES.map((state) => [verb, state])))(
    'accepts the order %s when %s only if the table of orders has it',
    (verb, state) => {
      const after = STATE_AFTER_ORDER[verb][state];
      if (after) expect(given(state).do(verb).state).toMatchObject({ state: after, order: { verb, by: 'ops' } });
      else expect(given(state).when(verb)).toMatchObject(refusal('invalid_transition'));
    },
  );

  it('changes nothing if the same order is open already', () => {
    expect(held('running').do('pause').when('pause')).toEqual(UNCHANGED);
  });

  it('is closed by the report, which names it as its cause', () => {
    const scout = held('running').do('pause');
    expect(scout.when('transition', { to: 'paused', lease: 'e2' }).cause.id).toBe(scout.state.order.id);
    expect(scout.transitionsTo('paused').state.order).toBeNull();
  });

  it('fails the agent at its deadline and not before, and leaves the lease', () => {
    const scout = held('running').do('pause', { timeoutMs: 500 });
    expect(watchOf(agent, scout.state).dueMs).toBe(T0 + 500);
    expect(scout.after(499).when('fire')).toEqual(UNCHANGED);
    expect(scout.after(1).do('fire').state).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('order to pause timed out'),
      lease: { id: 'e2' },
    });
  });

  const afterDeadline = (scout) => scout.after(30_000).do('fire').state;
  const ALL_ORDERS = Object.entries(STATE_AFTER_ORDER).flatMap(([verb, from]) =>
    Object.keys(from).map((state) => [verb, state]),
  );

  it.each(ALL_ORDERS)('%s lapses when no process takes it, and leaves the agent %s', (verb, state) => {
    const scout = given(state);
    const { reason, startedAt } = scout.state;
    expect(afterDeadline(scout.do(verb, { reason: 'the order' }))).toMatchObject({
      state,
      reason,
      startedAt,
      order: null,
    });
  });

  it('keeps the reason and the start of a failed agent through orders that nobody takes', () => {
    const scout = given('running').do('transition', { to: 'failed', reason: 'out of memory' });
    const { startedAt } = scout.state;
    expect(scout.do('start', { reason: 'again' }).do('stop').state.reason).toBe('out of memory');
    expect(afterDeadline(scout)).toMatchObject({
      state: 'failed',
      reason: 'out of memory',
      startedAt,
      standingOrder: 'stop',
    });
  });

  it('does not stay in force after it has lapsed on an agent that is at work', () => {
    expect(afterDeadline(given('running').do('pause')).standingOrder).toBeNull();
    expect(afterDeadline(given('running').do('stop')).standingOrder).toBeNull();
    expect(afterDeadline(given('paused').do('stop')).standingOrder).toBe('pause');
  });

  it('fails the agent once a holder has come and has not carried it out', () => {
    expect(afterDeadline(given('stopped').do('start').do('attach')).state).toBe('failed');
    const left = held('running').do('stop').do('detach', { lease: 'e2' });
    expect(afterDeadline(left)).toMatchObject({ state: 'failed', reason: expect.stringContaining('its holder left') });
  });

  it('to stop or pause stays in force until a start or a resume lifts it', () => {
    const paused = held('running').do('pause').transitionsTo('paused', 'failed', 'starting', 'running', 'paused');
    expect(paused.state.standingOrder).toBe('pause');
    expect(paused.do('resume').state.standingOrder).toBeNull();
    const stopped = held('running').do('stop').transitionsTo('stopped');
    expect(stopped.state.standingOrder).toBe('stop');
    expect(stopped.do('start').state.standingOrder).toBeNull();
    expect(held('stopped').state.standingOrder).toBeNull();
    expect(held('running').do('pause').transitionsTo('failed').state.standingOrder).toBeNull();
  });
});

describe('leases', () => {
  it('refuse a second holder, and a transition without the lease', () => {
    expect(held('running').when('attach')).toMatchObject(refusal('lease_held'));
    expect(held('running').when('transition', { to: 'paused' })).toMatchObject(refusal('lease_held'));
  });

  it.each([
    ['heartbeat', {}],
    ['detach', {}],
    ['transition', { to: 'failed' }],
  ])('refuse %s with a stale lease', (verb, input) => {
    const scout = held('running').do('detach', { lease: 'e2' });
    expect(scout.when(verb, { ...input, lease: 'e2' })).toMatchObject(refusal('lease_lost'));
    expect(scout.do('attach').when(verb, { ...input, lease: 'e2' })).toMatchObject(refusal('lease_lost'));
  });

  it('end when an operator forces the agent to fail', () => {
    expect(held('running').do('transition', { to: 'failed' }).state).toMatchObject({ state: 'failed', lease: null });
  });

  it.each(AGENT_STATES)('expire when %s, and fail the agent unless it has ended', (state) => {
    const expected = { state: state === 'stopped' ? 'stopped' : 'failed', lease: null };
    expect(held(state).do('expire', { lease: 'e2' }).state).toMatchObject(expected);
  });

  it("are not ended by the expiry of an earlier holder's lease", () => {
    expect(held('running').do('detach', { lease: 'e2' }).do('attach').when('expire', { lease: 'e2' })).toEqual(
      UNCHANGED,
    );
  });
});

describe('retire', () => {
  it('makes the agent refuse every command but register, which brings it back', () => {
    const scout = given('stopped').do('retire');
    for (const [verb, input] of [['start'], ['attach'], ['transition', { to: 'starting' }]]) {
      expect(scout.when(verb, input)).toMatchObject(refusal('retired'));
    }
    expect(scout.when('retire')).toEqual(UNCHANGED);
    expect(scout.do('register', { name: 'scout', version: '1' }).state).toMatchObject({
      retired: false,
      state: 'stopped',
    });
  });

  it('is refused while a holder is at work', () => {
    expect(held('running').when('retire')).toMatchObject(refusal('lease_held'));
    expect(held('stopped').do('retire').state).toMatchObject({ retired: true, lease: null });
  });

  it('happens by itself to an ephemeral agent, some time after it ends', () => {
    const scout = given('running', { ephemeral: true, retireAfterMs: 100 });
    expect(scout.after(1000).when('fire')).toEqual(UNCHANGED);
    expect(scout.transitionsTo('failed').after(99).when('fire')).toEqual(UNCHANGED);
    expect(scout.after(1).do('fire').state.retired).toBe(true);
    expect(watchOf(agent, scout.state).dueMs).toBeNull();
    expect(given('failed').after(1e10).when('fire')).toEqual(UNCHANGED);
  });
});

it('replays a stored history', () => {
  const { events, states } = replayStored(agent);
  expect(states.at(-1)).toMatchObject({
    id: 'scout-1',
    version: '1.1.0',
    state: 'failed',
    reason: 'out of memory',
    labels: { team: 'search' },
    lease: null,
    retired: true,
    revision: events.length,
  });
});
