import { SpanStatusCode, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Agent, AgentBuilder } from '../index.js';

const spans = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }));

let logLines;
/** The transitions so far as `from>to`, and whatever a test's hooks add between them. */
let timeline;
beforeEach(() => {
  logLines = [];
  timeline = [];
  spans.reset();
});

const logger = Object.fromEntries(
  ['info', 'warn', 'error'].map((level) => [level, (fields, message) => logLines.push({ level, message, ...fields })]),
);
const observers = [(from, to) => timeline.push(`${from}>${to}`)];
const createAgent = (options) => new Agent({ id: 'a1', name: 'scout', version: '1.0', logger, observers, ...options });
const untilAborted = (signal) => new Promise((resolve) => signal.addEventListener('abort', resolve));
const VERBS_BEFORE = { start: [], stop: ['start'], pause: ['start'], resume: ['start', 'pause'] };
const hookNameOf = (verb) => `on${verb[0].toUpperCase()}${verb.slice(1)}`;

async function createAgentReadyTo(verb, options) {
  const agent = createAgent(options);
  for (const earlier of VERBS_BEFORE[verb]) await agent[earlier]();
  return agent;
}

describe('creating an agent', () => {
  it.each([
    [{ id: 'a b' }, 'id must be 1 to 128'],
    [{ name: '' }, 'name must not be empty'],
    [{ version: undefined }, 'version is required'],
    [{ capabilities: [{ name: 'search', version: '' }] }, 'capabilities.0.version must not be empty'],
    [{ onStart: 'go' }, 'onStart must be a function'],
    [{ onstart() {} }, 'unknown field "onstart"'],
    [{ logger: {} }, 'logger.info must be a function'],
  ])('refuses the options %j', (options, message) => {
    expect(() => createAgent(options)).toThrow(
      expect.objectContaining({ code: 'validation', message: expect.stringContaining(message) }),
    );
  });

  it('builds an agent by chained calls, and validates its options in build()', async () => {
    const builder = new AgentBuilder('a1', 'scout', '1.0')
      .withLogger(logger)
      .withLabels({ team: 'x' })
      .onStateChange(observers[0]);
    const agent = builder
      .withCapability({ name: 'search', version: '1' })
      .onStart(() => timeline.push('hook'))
      .build();
    await agent.start();
    expect(timeline).toEqual(['unknown>starting', 'hook', 'starting>running']);
    expect(agent.info()).toMatchObject({ id: 'a1', labels: { team: 'x' }, capabilities: [{ name: 'search' }] });
    builder.withCapability({ name: '', version: '1' });
    expect(() => builder.build()).toThrow('capabilities.1.name');
  });

  it('is not changed by changes to its options, or to what its getters return', () => {
    const capabilities = [{ name: 'search', version: '1', metadata: { engine: 'x' } }];
    const agent = createAgent({ capabilities });
    for (const list of [capabilities, agent.capabilities, agent.info().capabilities]) {
      list[0].metadata.engine = 'changed';
    }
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
  it(`runs its hook while ${during}, and tells the hook who asked and why`, async () => {
    let seen;
    const agent = await createAgentReadyTo(verb, {
      [hookNameOf(verb)]: (signal, order) => {
        seen = [agent.state, signal.aborted, order];
      },
    });
    await agent[verb]({ by: 'ops', reason: 'why not' });
    expect([seen, agent.state]).toEqual([[during, false, { verb, by: 'ops', reason: 'why not' }], goal]);
  });

  it('fails the agent when its hook throws, with a span and a log line that say so', async () => {
    const cause = new Error('no database');
    const agent = await createAgentReadyTo(verb, { [hookNameOf(verb)]: () => Promise.reject(cause) });
    await expect(agent[verb]()).rejects.toMatchObject({ code: 'internal', cause });
    expect(agent.info()).toMatchObject({ state: 'failed', reason: `${hookNameOf(verb)} failed: no database` });
    expect(spans.getFinishedSpans().at(-1)).toMatchObject({
      name: `lifecycle.${verb}`,
      attributes: { 'agent.id': 'a1', 'agent.name': 'scout' },
      status: { code: SpanStatusCode.ERROR },
    });
    expect(logLines.at(-1)).toEqual({
      level: 'error',
      message: `lifecycle: failed to ${verb} agent`,
      agent_id: 'a1',
      agent_name: 'scout',
      agent_version: '1.0',
      error: `${hookNameOf(verb)} failed: no database`,
    });
  });

  it('rejects with timeout and keeps its state if the signal is already aborted', async () => {
    const agent = await createAgentReadyTo(verb);
    const { state } = agent;
    await expect(agent[verb]({ signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'timeout' });
    expect(agent.state).toBe(state);
  });

  it('lets one of many concurrent calls win, and refuses the others as conflicts', async () => {
    let runs = 0;
    const agent = await createAgentReadyTo(verb, { [hookNameOf(verb)]: async () => runs++ });
    const results = await Promise.allSettled(Array.from({ length: 20 }, () => agent[verb]()));
    expect(results.map(({ reason }) => reason?.code)).toEqual([undefined, ...Array(19).fill('conflict')]);
    expect([runs, agent.state]).toEqual([1, goal]);
  });
});

it('fails with timeout when the signal aborts while a hook hangs', async () => {
  const controller = new AbortController();
  const agent = createAgent({ onStart: () => new Promise(() => controller.abort()) });
  await expect(agent.start({ signal: controller.signal })).rejects.toMatchObject({ code: 'timeout' });
  expect(agent.state).toBe('failed');
});

it.each(['pause', 'resume'])(
  'calls onStop when it fails to %s, so that the next start does not run its work twice',
  async (verb) => {
    let workers = 0;
    const onStop = () => new Promise(setImmediate).then(() => workers--);
    const agent = await createAgentReadyTo(verb, {
      onStart: () => timeline.push(++workers),
      onStop,
      [hookNameOf(verb)]: () => JSON.parse('{'),
    });
    await expect(agent[verb]()).rejects.toMatchObject({ code: 'internal' });
    await agent.start();
    expect(timeline.filter(Number.isInteger)).toEqual([1, 1]);
  },
);

it('lets a stop overtake a start, and runs the two hooks one after the other', async () => {
  const onStart = (signal) =>
    untilAborted(signal)
      .then(() => new Promise(setImmediate))
      .then(() => timeline.push('start ended'));
  const agent = createAgent({ onStart, onStop: () => timeline.push('stop ran') });
  const [start, stop] = await Promise.allSettled([agent.start(), agent.stop()]);
  expect([start.reason.code, stop.status]).toEqual(['conflict', 'fulfilled']);
  expect(timeline).toEqual(['unknown>starting', 'starting>stopping', 'start ended', 'stop ran', 'stopping>stopped']);
});

it('notifies observers in order, even when an observer throws, rejects or changes the state', async () => {
  const agent = createAgent({
    observers: [
      () => JSON.parse('{'),
      () => Promise.reject(new Error('later')),
      (_, to) => {
        if (to === 'running') agent.setState('failed');
      },
      ...observers,
    ],
  });
  await agent.start();
  expect(timeline).toEqual(['unknown>starting', 'starting>running', 'running>failed']);
  expect(logLines.filter(({ message }) => message === 'lifecycle: failed to notify observer')).toHaveLength(6);
});

it('refuses a setState to a state that is not allowed next, or that does not exist', () => {
  const agent = createAgent();
  expect(() => agent.setState('running')).toThrow('a1 is unknown; it can become starting or failed');
  expect(() => agent.setState('flying')).toThrow('state must be one of');
  agent.setState('failed', { reason: 'broken' });
  expect(agent.info()).toMatchObject({ state: 'failed', reason: 'broken' });
});

it('has a start time from running until stopped, and logs the beginning and end of each operation', async () => {
  const agent = createAgent();
  await agent.start();
  const { startedAt } = agent.info();
  await agent.pause();
  expect(agent.info()).toMatchObject({ startedAt: expect.stringMatching(/Z$/), uptimeMs: 0 });
  await agent.resume();
  expect(agent.info().startedAt).toBe(startedAt);
  await agent.stop();
  expect(agent.info()).toMatchObject({ startedAt: null, uptimeMs: 0 });
  const words = 'starting started pausing paused resuming resumed stopping stopped'.split(' ');
  expect(logLines.map(({ message }) => message)).toEqual(words.map((word) => `lifecycle: ${word} agent`));
});

it('is ready only while it runs and its checks pass, and live throughout', async () => {
  const passes = { option: true, subclass: true };
  class AgentWithExtraCheck extends Agent {
    async health(signal) {
      await super.health(signal);
      if (!passes.subclass) throw new Error('the queue is full');
    }
  }
  const agent = new AgentWithExtraCheck({
    id: 'a1',
    name: 'scout',
    version: '1',
    logger,
    checkHealth: () => passes.option,
  });
  const probes = await agent.serveProbes({ port: 0 });
  const statusOf = async (path) => (await fetch(`http://127.0.0.1:${probes.port}/health/${path}`)).status;
  expect([await statusOf('live'), await statusOf('ready'), await statusOf('other')]).toEqual([200, 503, 404]);
  await agent.start();
  expect(await statusOf('ready')).toBe(200);
  passes.subclass = false;
  expect(await statusOf('ready')).toBe(503);
  passes.option = false;
  await expect(agent.health()).rejects.toMatchObject({ code: 'unavailable', reason: 'unhealthy' });
  await probes.close();
});
