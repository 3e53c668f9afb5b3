import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import { blueprint, memory, PHASES, run, RUNNER_AGENT_NAME, sweeperWatchOf } from '../../index.js';

const definition = { id: 'b', goal: 'g', steps: ['one', 'two'].map((id) => ({ id, skill: 's' })) };
const version = { version: 1, hash: 'h', definition: JSON.stringify(definition) };
const error = { reason: 'skill_failed', message: 'no' };
const reflection = { by: 'rules', goalMet: true, summary: 's', worked: [], failed: [], lessons: [] };

/** A run of the blueprint `b`. It is started unless `input` is null. `source` is the run that a rerun continues. */
class GivenRun extends Given {
  constructor(input = {}, id = 'r', source) {
    super(run, id);
    this.facts = { inputHash: 'i', startingPoint: { blueprintId: 'b', version, source } };
    if (input) this.do('start', { blueprint: 'b', ...input });
  }

  get lease() {
    return this.state.lease?.id ?? 'none';
  }

  report(verb, input) {
    return this.do(verb, { lease: this.lease, ...input });
  }

  attemptInput(index, more) {
    const startedAt = '2026-01-01T00:00:00Z';
    const base = { index, step: `s${index}`, skill: 's', attempt: 1, status: 'succeeded', next: 'continue' };
    return { lease: this.lease, ...base, startedAt, durationMs: 5, ...more };
  }

  /** Claims the run, and does all the work of each phase up to and including this one. */
  through(phase, steps = 2) {
    this.do('claim', { worker: 'w', pool: this.state.pool });
    for (const to of PHASES.slice(1, PHASES.indexOf(phase) + 1)) {
      this.report('advance', { to });
      const decisions = Array.from({ length: steps }, (_, at) => ({ step: `s${at}`, skill: 's', reason: 'r' }));
      if (to === 'planning') this.report('plan', { by: 'blueprint', decisions });
      if (to === 'executing') for (let index = 0; index < steps; index++) this.do('attempt', this.attemptInput(index));
      if (to === 'reflecting') this.report('reflect', reflection);
    }
    return this;
  }

  executing() {
    return this.through('planning').report('advance', { to: 'executing' });
  }
}

const refused = (reason, code = 'conflict') => expect.objectContaining({ outcome: 'refuse', reason, code });
const UNCHANGED = { outcome: 'unchanged' };

describe.each(PHASES)('from %s', (from) => {
  it('advances only to the next phase', () => {
    for (const to of PHASES) {
      const given = new GivenRun().through(from);
      const isNext = PHASES.indexOf(to) === PHASES.indexOf(from) + 1;
      expect([to, given.when('advance', { lease: given.lease, to })]).toEqual([
        to,
        isNext
          ? expect.objectContaining({ changes: [expect.objectContaining({ name: to })] })
          : refused('invalid_transition'),
      ]);
    }
  });

  it('fails straight to terminated only before executing', () => {
    const given = new GivenRun().through(from);
    const decision = given.when('advance', { lease: given.lease, to: 'terminated', error });
    if (['initialized', 'loaded', 'planning'].includes(from)) {
      expect(decision.changes[0].data).toEqual({
        from,
        outcome: 'failed',
        error: { ...error, phase: from, step: null },
      });
    } else if (from === 'persisted') {
      expect(decision.changes[0].data.outcome).toBe('succeeded');
    } else {
      expect(decision).toEqual(refused('invalid_transition'));
    }
  });

  it('is cancelled at once, unless it has ended', () => {
    const given = new GivenRun().through(from);
    if (from === 'terminated') {
      expect(given.when('cancel')).toEqual(refused('invalid_transition'));
      return;
    }
    const { lease } = given;
    expect(given.do('cancel').state).toMatchObject({ phase: 'terminated', outcome: 'cancelled', lease: null });
    expect([given.when('cancel'), given.when('heartbeat', { lease })]).toEqual([UNCHANGED, refused('lease_lost')]);
  });
});

it('refuses to leave a phase whose work is not done', () => {
  const given = new GivenRun().through('loaded').report('advance', { to: 'planning' });
  expect(given.when('advance', { lease: given.lease, to: 'executing' }).detail).toMatch('no plan');
  const midway = new GivenRun().executing();
  midway.do('attempt', midway.attemptInput(0));
  expect(midway.when('advance', { lease: midway.lease, to: 'reflecting' }).detail).toMatch('1 of its 2 steps');
});

it('reflects and persists after a step has failed for good, and ends as failed with its phase and step', () => {
  const given = new GivenRun().executing();
  given.do('attempt', given.attemptInput(0, { status: 'failed', next: 'fail', error }));
  expect(given.when('attempt', given.attemptInput(0, { attempt: 2 }))).toEqual(refused('out_of_order'));
  given.report('advance', { to: 'reflecting' }).report('reflect', reflection);
  given.report('advance', { to: 'persisted' }).report('advance', { to: 'terminated' });
  expect(given.state).toMatchObject({ outcome: 'failed', error: { ...error, phase: 'executing', step: 's0' } });
});

it('takes each attempt once and in order, and none under a lease that has ended', () => {
  const given = new GivenRun().executing();
  const first = given.attemptInput(0);
  expect(given.when('attempt', given.attemptInput(1))).toEqual(refused('out_of_order'));
  expect(given.do('attempt', first).when('attempt', first)).toEqual(UNCHANGED);
  const late = given.attemptInput(1);
  given.do('expire', { lease: given.lease }).do('claim', { worker: 'other' });
  expect([given.when('attempt', late), given.state.lostWorkers]).toEqual([refused('lease_lost'), 1]);
  expect(given.do('attempt', given.attemptInput(1)).state).toMatchObject({ stepsDone: 2, lostWorkers: 0 });
});

it('begins an attempt once, never for a paused agent, and names the attempt in any event that interrupts it', () => {
  const given = new GivenRun().executing();
  const began = { index: 0, step: 's0', skill: 's', attempt: 1 };
  const begin = (more) => given.when('begin', { lease: given.lease, ...began, ...more });
  expect(begin({ attempt: 2 })).toEqual(refused('out_of_order'));
  given.facts = { agent: { state: 'paused' } };
  expect(begin()).toEqual(UNCHANGED);
  given.facts = {};
  given.report('begin', began);
  expect(begin()).toEqual(UNCHANGED);
  const cutShortBy = (verb, input) => given.when(verb, input).changes[0].data.cutShort;
  const { lease } = given;
  expect([cutShortBy('cancel'), cutShortBy('expire', { lease }), cutShortBy('release', { lease })]).toMatchObject([
    began,
    began,
    began,
  ]);
  expect(cutShortBy('release', { lease, trigger: 'between_steps' })).toBeUndefined();
  given.do('attempt', given.attemptInput(0));
  expect([begin(), cutShortBy('cancel')]).toEqual([UNCHANGED, undefined]);
});

it('holds no worker while it waits for a person, and takes an answer only for the step that waits', () => {
  const given = new GivenRun().executing();
  expect(given.when('approve')).toEqual(refused('no_question'));
  given.report('ask', { step: 's0', kind: 'approval', message: '?' });
  expect(sweeperWatchOf(run, given.state).lease).toBeNull();
  expect([given.when('claim', { worker: 'w' }), given.when('approve', { step: 's1' })]).toEqual([
    refused('no_work'),
    refused('other_step'),
  ]);
  expect(given.do('reject', { note: 'not today' }).state.error).toMatchObject({
    step: 's0',
    message: 'ops rejected it: not today',
  });
  expect(run.summarize(given.state).state).toBe('queued');
});

it.each([
  [{ state: 'paused', name: 'own', lease: null }, 'agent_held'],
  [{ state: 'running', standingOrder: 'pause', name: RUNNER_AGENT_NAME, lease: {} }, 'agent_held'],
  [{ state: 'failed', standingOrder: 'pause', name: RUNNER_AGENT_NAME, lease: null }, undefined],
  [{ state: 'running', standingOrder: null, name: 'own', lease: {} }, undefined],
])('is claimed only if its agent is not paused, or needs a worker as its holder to be resumed: %j', (agent, reason) => {
  const given = new GivenRun();
  given.facts = { agent };
  expect(given.when('claim', { worker: 'w' }).reason).toBe(reason);
});

it('is claimed only in its pool, not after a restore, and by an operator only if that operator is its own worker', () => {
  /** Returns the refusal's reason, if any. The worker is in the run's pool, except that no worker is in `gpu`. */
  function claim(pool, who, facts = {}) {
    const given = new GivenRun({ pool });
    given.who = who;
    given.facts = facts;
    return given.when('claim', { worker: 'w', pool: pool === 'gpu' ? 'cpu' : pool }).reason;
  }
  const ops = { caller: 'ops', role: 'operator' };
  const eve = { caller: 'eve', role: 'operator' };
  const worker = { caller: 'w', role: 'worker' };

  expect([claim('run-r', ops), claim('run-r', eve), claim('default', ops)]).toEqual([
    undefined,
    'not_allowed',
    'not_allowed',
  ]);
  expect([claim('gpu', worker), claim('default', worker, { workersHeld: true })]).toEqual([
    'other_pool',
    'workers_held',
  ]);
});

it('reruns only a run that did not succeed, from a step of its plan, with the same settings', () => {
  const sourceOf = ({ state, events }) => ({ run: state, initialized: events[0].data, planned: undefined });
  const again = (source, input) => new GivenRun(null, 'again', sourceOf(source)).when('start', { from: 'r', ...input });
  const cancelled = new GivenRun({ context: { a: 1, b: 2 }, rcId: 'v2', pool: 'gpu' }).do('cancel');
  expect(again(cancelled, { step: 'two', context: { b: 3 } }).changes[0].data).toMatchObject({
    from: { run: 'r', step: 'two' },
    context: '{"a":1,"b":3}',
    rcId: 'v2',
    pool: 'gpu',
  });
  expect(again(cancelled, { step: 'three' }).detail).toMatch('(one, two)');
  expect(again(new GivenRun().through('terminated'))).toEqual(refused('not_failed'));
});

it('runs no finished step again when it reruns a rerun that did no work, and refuses a run of another blueprint', () => {
  const sourceOf = ({ state, events }) => ({
    run: state,
    initialized: events[0].data,
    planned: events.find(({ data }) => data.decisions)?.data,
  });
  const first = new GivenRun().through('executing').do('cancel');
  const second = new GivenRun({ from: 'r' }, 'second', sourceOf(first)).do('cancel');
  const third = new GivenRun({ from: 'second' }, 'third', sourceOf(second));
  expect([second.state.from, third.state.from]).toEqual(Array(2).fill({ run: 'r', step: null }));
  first.state = { ...first.state, blueprint: { ...first.state.blueprint, id: 'other' } };
  expect(() => new GivenRun({ from: 'r' }, 'fourth', sourceOf(first))).toThrow('is a run of other');
});

it('counts a lost worker even if that worker had called a model', () => {
  const given = new GivenRun().executing();
  for (const key of ['a', 'b']) {
    given.report('call', {
      key,
      purpose: 'step',
      provider: 'p',
      model: 'm',
      inputTokens: 0,
      outputTokens: 0,
      durationMs: 0,
    });
    given.do('expire', { lease: given.lease }).do('claim', { worker: 'w' });
  }
  expect(given.state.lostWorkers).toBe(2);
});

it('has a state of the same size after 1,000 steps as after 10, apart from the digits', () => {
  const [few, many] = [10, 1000].map((steps) =>
    JSON.stringify(new GivenRun().through('executing', steps).state).replace(/\d+/g, '0'),
  );
  expect(many).toBe(few);
});

describe('a blueprint', () => {
  const publish = (given, hash, local) =>
    Object.assign(given, { facts: { definitionHash: hash } }).do('publish', { definition, local });

  it('gets a version for each change, and a local version never replaces a published version', () => {
    const given = new Given(blueprint, 'b');
    function after(hash, local) {
      const { version, versions } = blueprint.summarize(publish(given, hash, local).state);
      return [version, versions];
    }
    expect([
      after('a', true),
      after('a', true),
      after('b'),
      after('b'),
      after('c', true),
      after('a', true),
      after('a'),
    ]).toEqual([
      [1, 1],
      [1, 1],
      [2, 2],
      [2, 2],
      [2, 3],
      [2, 3],
      [4, 4],
    ]);
  });

  it('counts a run once, however many other runs are recorded before its retry', () => {
    const given = publish(new Given(blueprint, 'b'), 'a');
    const slow = new GivenRun({}, 'slow').through('reflecting').state;
    const record = (...runs) => Object.assign(given, { facts: { runs } }).do('record', { run: runs[0].id });
    record(slow);
    let last;
    for (let other = 0; other < 300; other++) {
      const next = { ...slow, id: `r${other}` };
      record(next, slow, ...(last ? [{ ...last, phase: 'terminated' }] : []));
      last = next;
    }
    expect(record(slow).state).toMatchObject({ succeeded: 301, open: ['slow', 'r299'] });

    for (let other = 0; other < 300; other++) record({ ...slow, id: `also-slow-${other}` });
    expect(record(slow).state.succeeded).toBe(601);
  });
});

it.each([
  [run, { phase: 'terminated', outcome: 'failed', stepsDone: 2, error: { reason: 'rejected', step: 'last' } }],
  [blueprint, { version: 1, failed: 1 }],
  [memory, { state: 'deleted', text: '' }],
])('replays a stored history: %#', (kind, summary) => {
  expect(kind.summarize(replayStored(kind).states.at(-1))).toMatchObject(summary);
});

it('replays the stored histories of a cancelled workflow and of its child', () => {
  const lastOf = (file) => run.summarize(replayStored(run, file).states.at(-1));
  expect([lastOf('workflow.v1.jsonl'), lastOf('child.v1.jsonl')]).toMatchObject([
    { workflow: 'order', outcome: 'cancelled', stepsDone: 2, sequence: 4, throttle: { key: 'shop' } },
    { parent: { run: 'order-1', step: 'ship' }, outcome: 'cancelled' },
  ]);
});
