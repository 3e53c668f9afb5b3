import { SpanStatusCode, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Agent, AgentBuilder } from '../index.js';

const spans = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));

let lines, moves;
beforeEach(() => {
  [lines, moves] = [[], []];
  spans.reset();
});

const logger = Object.fromEntries(
  ['info', 'warn', 'error'].map((level) => [level, (fields, message) => lines.push({ level, message, ...fields })]),
);
const observers = [(from, to) => moves.push(`${from}>${to}`)];
const make = (options) => new Agent({ id: 'a1', name: 'scout', version: '1.0', logger, observers, ...options });
const untilAborted = (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve));
const BEFORE = { start: [], stop: ['start'], pause: ['start'], resume: ['start', 'pause'] };
const hookOf = (verb) => `on${verb[0].toUpperCase()}${verb.slice(1)}`;

async function readyFor(verb, options) {
  const agent = make(options);
  for (const earlier of BEFORE[verb]) await agent[earlier]();
  return agent;
}

describe('building', () => {
  it.each([
    [{ id: 'a b' }, 'id must be 1 to 128'],
    [{ name: '' }, 'name must not be empty'],
    [{ version: undefined }, 'version is required'],
    [{ capabilities: [{ name: 'search', version: '' }] }, 'capabilities.0.version must not be empty'],
    [{ onStart: 'go' }, 'onStart must be a function'],
    [{ onstart() {} }, 'unknown field "onstart"'],
    [{ logger: {} }, 'logger.info must be a function'],
  ])('refuses %j', (options, message) => {
    expect(() => make(options)).toThrow(
      expect.objectContaining({ code: 'validation', message: expect.stringContaining(message) }),
    );
  });

  it('works fluently, and validates at build', async () => {
    const builder = new AgentBuilder('a1', 'scout', '1.0')
      .withLogger(logger)
      .withLabels({ team: 'x' })
      .onStateChange(observers[0]);
    const agent = builder
      .withCapability({ name: 'search', version: '1' })
      .onStart(() => moves.push('hook'))
      .build();
    await agent.start();
    expect(moves).toEqual(['unknown>starting', 'hook', 'starting>running']);
    expect(agent.info()).toMatchObject({ id: 'a1', labels: { team: 'x' }, capabilities: [{ name: 'search' }] });
    builder.withCapability({ name: '', version: '1' });
    expect(() => builder.build()).toThrow('capabilities.1.name');
  });

  it('shares nothing with its options or its accessors', () => {
    const capabilities = [{ name: 'search', version: '1', metadata: { engine: 'x' } }];
    const agent = make({ capabilities });
    for (const list of [capabilities, agent.capabilities, agent.info().capabilities])
      list[0].metadata.engine = 'changed';
    agent.info().labels.added = 'yes';
    expect([agent.capabilities[0].metadata, agent.info().labels]).toEqual([{ engine: 'x' }, {}]);
  });
});

describe.each([
  ['start', 'starting', 'running'],
  ['stop', 'stopping', 'stopped'],
  ['pause', 'running', 'paused'],
  ['resume', 'paused', 'running'],
])('%s', (verb, during, goal) => {
  it(`runs its hook while ${during}, and tells it who asked`, async () => {
    let seen;
    const agent = await readyFor(verb, {
      [hookOf(verb)]: (signal, order) => (seen = [agent.state, signal.aborted, order]),
    });
    await agent[verb]({ by: 'ops', reason: 'why not' });
    expect([seen, agent.state]).toEqual([[during, false, { verb, by: 'ops', reason: 'why not' }], goal]);
  });

  it('fails the agent when its hook throws, with a span and a log line that say so', async () => {
    const cause = new Error('no database');
    const agent = await readyFor(verb, { [hookOf(verb)]: () => Promise.reject(cause) });
    await expect(agent[verb]()).rejects.toMatchObject({ code: 'internal', cause });
    expect(agent.info()).toMatchObject({ state: 'failed', reason: `${hookOf(verb)} failed: no database` });
    expect(spans.getFinishedSpans().at(-1)).toMatchObject({
      name: `lifecycle.${verb}`,
      attributes: { 'agent.id': 'a1', 'agent.name': 'scout' },
      status: { code: SpanStatusCode.ERROR },
    });
    expect(lines.at(-1)).toEqual({
      level: 'error',
      message: `lifecycle: failed to ${verb} agent`,
      agent_id: 'a1',
      agent_name: 'scout',
      agent_version: '1.0',
      error: `${hookOf(verb)} failed: no database`,
    });
  });

  it('does nothing for a signal that is already aborted', async () => {
    const agent = await readyFor(verb);
    const { state } = agent;
    await expect(agent[verb]({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'timeout' });
    expect(agent.state).toBe(state);
  });

  it('lets one of many concurrent calls win', async () => {
    let runs = 0;
    const agent = await readyFor(verb, { [hookOf(verb)]: async () => runs++ });
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => agent[verb]()));
    expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, ...Array(19).fill('conflict')]);
    expect([runs, agent.state]).toEqual([1, goal]);
  });
});

it('fails with timeout when the signal aborts under a hook that hangs', async () => {
  const controller = new AbortController();
  const agent = make({ onStart: () => new Promise(() => controller.abort()) });
  await expect(agent.start({ signal: controller.signal })).rejects.toMatchObject({ code: 'timeout' });
  expect(agent.state).toBe('failed');
});

it.each(['pause', 'resume'])(
  'ends its work through onStop when it fails to %s, so that a start never doubles it',
  async (verb) => {
    let workers = 0;
    const onStop = () => new Promise(setImmediate).then(() => workers--);
    const agent = await readyFor(verb, {
      onStart: () => moves.push(++workers),
      onStop,
      [hookOf(verb)]: () => JSON.parse('{'),
    });
    await expect(agent[verb]()).rejects.toMatchObject({ code: 'internal' });
    await agent.start();
    expect(moves.filter(Number.isInteger)).toEqual([1, 1]);
  },
);

it('lets a stop overtake a start, and runs the two hooks one after the other', async () => {
  const onStart = (signal) =>
    untilAborted(signal)
      .then(() => new Promise(setImmediate))
      .then(() => moves.push('start ended'));
  const agent = make({ onStart, onStop: () => moves.push('stop ran') });
  const [start, stop] = await Promise.allSettled([agent.start(), agent.stop()]);
  expect([start.reason.code, stop.status]).toEqual(['conflict', 'fulfilled']);
  expect(moves).toEqual(['unknown>starting', 'starting>stopping', 'start ended', 'stop ran', 'stopping>stopped']);
});

it('tells observers in order, even when one throws, rejects or moves the agent', async () => {
  const agent = make({
    observers: [
      () => JSON.parse('{'),
      () => Promise.reject(new Error('later')),
      (_, to) => to === 'running' && agent.setState('failed'),
      ...observers,
    ],
  });
  await agent.start();
  expect(moves).toEqual(['unknown>starting', 'starting>running', 'running>failed']);
  expect(lines.filter(({ message }) => message === 'lifecycle: failed to notify observer')).toHaveLength(6);
});

it('checks setState against the same table', () => {
  const agent = make();
  expect(() => agent.setState('running')).toThrow('a1 is unknown; it can become starting or failed');
  expect(() => agent.setState('flying')).toThrow('state must be one of');
  agent.setState('failed', { reason: 'broken' });
  expect(agent.info()).toMatchObject({ state: 'failed', reason: 'broken' });
});

it('has a start time from running until stopped, and logs each step', async () => {
  const agent = make();
  await agent.start();
  const { startedAt } = agent.info();
  await agent.pause();
  expect(agent.info()).toMatchObject({ startedAt: expect.stringMatching(/Z$/), uptimeMs: 0 });
  await agent.resume();
  expect(agent.info().startedAt).toBe(startedAt);
  await agent.stop();
  expect(agent.info()).toMatchObject({ startedAt: null, uptimeMs: 0 });
  const words = 'starting started pausing paused resuming resumed stopping stopped'.split(' ');
  expect(lines.map(({ message }) => message)).toEqual(words.map((word) => `lifecycle: ${word} agent`));
});

it('is ready only while it runs and its checks pass, and live throughout', async () => {
  const passes = { option: true, subclass: true };
  class Careful extends Agent {
    async health(signal) {
      await super.health(signal);
      if (!passes.subclass) throw new Error('the queue is full');
    }
  }
  const agent = new Careful({ id: 'a1', name: 'scout', version: '1', logger, checkHealth: () => passes.option });
  const probes = await agent.serveProbes({ port: 0 });
  const status = async (path) => (await fetch(`http://127.0.0.1:${probes.port}/health/${path}`)).status;
  expect([await status('live'), await status('ready'), await status('other')]).toEqual([200, 503, 404]);
  await agent.start();
  expect(await status('ready')).toBe(200);
  passes.subclass = false;
  expect(await status('ready')).toBe(503);
  passes.option = false;
  await expect(agent.health()).rejects.toMatchObject({ code: 'unavailable', reason: 'unhealthy' });
  await probes.close();
});
