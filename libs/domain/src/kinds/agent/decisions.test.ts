import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import { agent, AGENT_STATES, watchOf } from '../../index.js';

const T0 = Date.parse('2026-01-01T00:00:00.000Z');
const iso = (ms) => new Date(T0 + ms).toISOString();

class Scout extends Given {
  constructor(profile = {}) {
    super(agent, 'a');
    this.do('register', { name: 'scout', version: '1', ...profile });
  }

  do(verb, input) {
    expect(this.when(verb, input)).toHaveProperty('changes');
    return super.do(verb, input);
  }

  moves(...states) {
    for (const to of states) this.do('transition', { to, lease: this.state.lease?.id });
    return this;
  }

  after(ms) {
    this.ms += ms;
    return this;
  }
}

const WAY_TO = {
  unknown: [],
  starting: ['starting'],
  running: ['starting', 'running'],
  paused: ['starting', 'running', 'paused'],
  stopping: ['starting', 'stopping'],
  stopped: ['starting', 'stopping', 'stopped'],
  failed: ['failed'],
};
const given = (state, profile) => new Scout(profile).moves(...WAY_TO[state]);
const held = (state) => new Scout().do('attach').moves(...WAY_TO[state]);
const refusal = (reason) => ({ outcome: 'refuse', code: 'conflict', reason });
const nothing = { outcome: 'unchanged' };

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

  it.each(pairs)('%s to %s', (from, to) => {
    const allowed = ALLOWED[from].split(' ');
    const decision = given(from).when('transition', { to });
    if (allowed.includes(to))
      return expect(decision.changes[0]).toMatchObject({ name: 'transitioned', data: { from, to } });
    expect(decision).toMatchObject(refusal('invalid_transition'));
    expect(/can become (.*), not/.exec(decision.detail)[1].split(/, | or /)).toEqual(allowed);
  });

  it('honours from as a guard', () => {
    expect(given('paused').when('transition', { from: 'starting', to: 'running' })).toMatchObject(
      refusal('state_mismatch'),
    );
    expect(given('paused').when('transition', { from: 'paused', to: 'running' }).outcome).toBe('emit');
  });

  it('sets startedAt when a start reaches running, keeps it over a pause, and clears it on stop', () => {
    const a = given('starting').after(1000).moves('running').after(1000).moves('paused');
    expect(agent.summarize(a.state, T0 + 5000)).toMatchObject({ startedAt: iso(1000), uptimeMs: 0 });
    expect(agent.summarize(a.moves('running').state, T0 + 5000)).toMatchObject({
      startedAt: iso(1000),
      uptimeMs: 4000,
    });
    expect(agent.summarize(a.moves('stopping', 'stopped').state, T0 + 5000)).toMatchObject({
      startedAt: null,
      uptimeMs: 0,
    });
  });
});

describe('register', () => {
  it('does nothing for the same thing, in any order of keys', () => {
    const a = given('running', { labels: { a: '1', b: '2' } });
    expect(a.when('register', { labels: { b: '2', a: '1' }, version: '1', name: 'scout' })).toEqual(nothing);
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

describe('orders', () => {
  const EFFECTS = {
    start: { unknown: 'starting', stopped: 'starting', failed: 'starting' },
    stop: { starting: 'stopping', running: 'stopping', paused: 'stopping' },
    pause: { running: 'running' },
    resume: { paused: 'paused' },
  };

  it.each(Object.keys(EFFECTS).flatMap((verb) => AGENT_STATES.map((state) => [verb, state])))(
    '%s when %s',
    (verb, state) => {
      const after = EFFECTS[verb][state];
      if (after) expect(given(state).do(verb).state).toMatchObject({ state: after, order: { verb, by: 'ops' } });
      else expect(given(state).when(verb)).toMatchObject(refusal('invalid_transition'));
    },
  );

  it('does not give an open order twice', () => {
    expect(held('running').do('pause').when('pause')).toEqual(nothing);
  });

  it('is closed by the report, which names it as its cause', () => {
    const a = held('running').do('pause');
    expect(a.when('transition', { to: 'paused', lease: 'e2' }).cause.id).toBe(a.state.order.id);
    expect(a.moves('paused').state.order).toBeNull();
  });

  it('fails the agent at its deadline and not before, and leaves the lease', () => {
    const a = held('running').do('pause', { timeoutMs: 500 });
    expect(watchOf(agent, a.state).dueMs).toBe(T0 + 500);
    expect(a.after(499).when('fire')).toEqual(nothing);
    expect(a.after(1).do('fire').state).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining('order to pause timed out'),
      lease: { id: 'e2' },
    });
  });

  const lapse = (scout) => scout.after(30_000).do('fire').state;
  const ALL_ORDERS = Object.entries(EFFECTS).flatMap(([verb, from]) => Object.keys(from).map((state) => [verb, state]));

  it.each(ALL_ORDERS)('%s lapses when no process takes it, and leaves the agent %s', (verb, state) => {
    const scout = given(state);
    const { reason, startedAt } = scout.state;
    expect(lapse(scout.do(verb, { reason: 'the order' }))).toMatchObject({ state, reason, startedAt, order: null });
  });

  it('keeps the reason and the start of a failed agent through orders that nobody takes', () => {
    const a = given('running').do('transition', { to: 'failed', reason: 'out of memory' });
    const { startedAt } = a.state;
    expect(a.do('start', { reason: 'again' }).do('stop').state.reason).toBe('out of memory');
    expect(lapse(a)).toMatchObject({ state: 'failed', reason: 'out of memory', startedAt, standingOrder: 'stop' });
  });

  it('does not stand after it has lapsed on an agent that is at work', () => {
    expect(lapse(given('running').do('pause')).standingOrder).toBeNull();
    expect(lapse(given('running').do('stop')).standingOrder).toBeNull();
    expect(lapse(given('paused').do('stop')).standingOrder).toBe('pause');
  });

  it('fails the agent once a holder has come and has not carried it out', () => {
    expect(lapse(given('stopped').do('start').do('attach')).state).toBe('failed');
    const left = held('running').do('stop').do('detach', { lease: 'e2' });
    expect(lapse(left)).toMatchObject({ state: 'failed', reason: expect.stringContaining('its holder left') });
  });

  it('stands until it is lifted', () => {
    const paused = held('running').do('pause').moves('paused', 'failed', 'starting', 'running', 'paused');
    expect(paused.state.standingOrder).toBe('pause');
    expect(paused.do('resume').state.standingOrder).toBeNull();
    const stopped = held('running').do('stop').moves('stopped');
    expect(stopped.state.standingOrder).toBe('stop');
    expect(stopped.do('start').state.standingOrder).toBeNull();
    expect(held('stopped').state.standingOrder).toBeNull();
    expect(held('running').do('pause').moves('failed').state.standingOrder).toBeNull();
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
    const a = held('running').do('detach', { lease: 'e2' });
    expect(a.when(verb, { ...input, lease: 'e2' })).toMatchObject(refusal('lease_lost'));
    expect(a.do('attach').when(verb, { ...input, lease: 'e2' })).toMatchObject(refusal('lease_lost'));
  });

  it("end with an operator's move to failed", () => {
    expect(held('running').do('transition', { to: 'failed' }).state).toMatchObject({ state: 'failed', lease: null });
  });

  it.each(AGENT_STATES)('expire when %s, and fail the agent unless it has ended', (state) => {
    const expected = { state: state === 'stopped' ? 'stopped' : 'failed', lease: null };
    expect(held(state).do('expire', { lease: 'e2' }).state).toMatchObject(expected);
  });

  it("don't expire for the silence of an earlier holder", () => {
    expect(held('running').do('detach', { lease: 'e2' }).do('attach').when('expire', { lease: 'e2' })).toEqual(nothing);
  });
});

describe('retire', () => {
  it('refuses all but register afterwards, which brings the agent back', () => {
    const a = given('stopped').do('retire');
    for (const [verb, input] of [['start'], ['attach'], ['transition', { to: 'starting' }]]) {
      expect(a.when(verb, input)).toMatchObject(refusal('retired'));
    }
    expect(a.when('retire')).toEqual(nothing);
    expect(a.do('register', { name: 'scout', version: '1' }).state).toMatchObject({ retired: false, state: 'stopped' });
  });

  it('does not hide work that a holder is doing', () => {
    expect(held('running').when('retire')).toMatchObject(refusal('lease_held'));
    expect(held('stopped').do('retire').state).toMatchObject({ retired: true, lease: null });
  });

  it('comes by itself to an ephemeral agent, some time after it ends', () => {
    const a = given('running', { ephemeral: true, retireAfterMs: 100 });
    expect(a.after(1000).when('fire')).toEqual(nothing);
    expect(a.moves('failed').after(99).when('fire')).toEqual(nothing);
    expect(a.after(1).do('fire').state.retired).toBe(true);
    expect(watchOf(agent, a.state).dueMs).toBeNull();
    expect(given('failed').after(1e10).when('fire')).toEqual(nothing);
  });
});

it('reads a stored history', () => {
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
