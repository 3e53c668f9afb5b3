import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { defer, plainClient, startDev, until } from '@testing';
import { Agent, Client } from '@wakeline/sdk';

let dev, api;
beforeAll(async () => ({ api } = dev = await startDev()));

const logger = { info() {}, warn() {}, error() {} };

describe.each(['url', 'natsUrl'])('through its %s', (key) => {
  let id, client, attachments;
  let count = 0;
  beforeEach(() => ([id, client, attachments] = [`${key}-${++count}`, new Client({ url: dev[key] }), []]));
  afterEach(() => Promise.all([client.close(), ...attachments.map((attachment) => attachment.detach())]));

  const make = (options) => new Agent({ id, name: 'scout', version: '1', logger, ...options });
  const attach = async (agent, options) =>
    attachments[attachments.push(await agent.attach({ url: dev[key], ...options })) - 1];

  it.each(['follow', 'live'])('ends %s if its signal aborts before the stream is open', async (method) => {
    const stopping = new AbortController();
    const filter = method === 'live' ? 'agent' : { kind: 'agent' };
    const first = client[method](filter, { signal: stopping.signal }).next();
    stopping.abort();
    expect((await first).done).toBe(true);
  });

  it('gives up the lease if attach fails after it was granted', async () => {
    const agent = make();
    const { register } = client.agents;
    client.agents.register = (agentId, profile, options) =>
      profile.capabilities.length > 0 ? Promise.reject(new Error('refused')) : register(agentId, profile, options);

    const attaching = agent.attach({ client });
    await agent.setCapabilities([{ name: 'search', version: '1' }]);
    await expect(attaching).rejects.toThrow('refused');
    expect((await client.agents.get(id)).lease).toBeNull();
  });

  it('the client reads its own writes, and raises problems as errors', async () => {
    for (let version = 0; version < 20; version++) {
      await client.agents.register(id, { name: 'scout', version: String(version), labels: { [id]: 'a&b=c' } });
      expect((await client.agents.list({ label: `${id}=a&b=c` })).items).toMatchObject([{ version: String(version) }]);
    }
    expect((await client.agents.events(id)).items).toHaveLength(20);
    await expect(client.agents.pause(id)).rejects.toMatchObject({
      name: 'WakelineError',
      code: 'conflict',
      status: 409,
    });
    await expect(client.agents.health(id)).rejects.toMatchObject({ code: 'unavailable', reason: 'not_running' });
  });

  it('the client follows events from a position', async () => {
    const { position } = await client.agents.register(id, { name: 'scout', version: '1' });
    await client.agents.transition(id, { to: 'starting' });
    const seen = [];
    for await (const { event } of client.follow({ after: position })) {
      if (event.source === `/agents/${id}` && seen.push(event.data.to) === 2) break;
      if (seen.length === 1) await client.agents.transition(id, { to: 'failed' }).catch(() => {});
    }
    expect(seen).toEqual(['starting', 'failed']);
  });

  it('an agent reports its transitions, and receives orders from live events', async () => {
    const orders = [];
    const hook = (_, order) => orders.push(order);
    const agent = make({ onStart: hook, onStop: hook, onPause: hook, onResume: hook });
    // With heartbeats this rare, only a live event can bring an order in time.
    await attach(agent, { ttlMs: 3_600_000 });
    await agent.start();
    expect((await api.get(`/v1/agents/${id}/health`)).status).toBe(200);
    for (const [verb, state] of [
      ['pause', 'paused'],
      ['resume', 'running'],
      ['stop', 'stopped'],
      ['start', 'running'],
    ]) {
      await api.must(id, verb, { reason: 'drill' });
      await api.reaches(id, state);
    }
    expect(orders.slice(0, 2)).toEqual([
      { verb: 'start', by: 'local' },
      { verb: 'pause', by: 'unauthenticated', reason: 'drill' },
    ]);
    expect(orders).toHaveLength(5);
  });

  it('an agent that is already running can attach, and its health check reaches Wakeline', async () => {
    let passes = false;
    const agent = make({ checkHealth: () => passes });
    await agent.start();
    await attach(agent, { ttlMs: 3000 });
    expect((await api.get(`/v1/agents/${id}/health`)).body.reason).toBe('unhealthy');
    passes = true;
    await until(async () => (await api.get(`/v1/agents/${id}/health`)).status === 200);
    await expect(attach(make())).rejects.toMatchObject({ reason: 'lease_held' });
  });

  it('a hook that throws, or outlasts its order, fails the agent on both sides', async () => {
    let aborted = false;
    const hang = (signal) => new Promise(() => signal.addEventListener('abort', () => (aborted = true)));
    const agent = make({
      onPause: () => JSON.parse('{'),
      onStop: (signal, { by }) => by !== 'wakeline' && hang(signal),
    });
    await attach(agent);
    await agent.start();
    await api.must(id, 'pause');
    expect((await api.reaches(id, 'failed')).reason).toMatch(/^onPause failed: /);
    await agent.start();
    await api.must(id, 'stop', { timeoutMs: 500 });
    await api.reaches(id, 'failed');
    await until(() => aborted && agent.state === 'failed');
  });

  it('an agent that is already running obeys a pending order to stop', async () => {
    await api.must(id, 'register', { name: 'scout', version: '1' });
    await api.must(id, 'transition', { to: 'starting' });
    await api.must(id, 'stop');
    const agent = make();
    await agent.start();
    await attach(agent);
    expect([(await api.reaches(id, 'stopped')).standingOrder, agent.state]).toEqual(['stop', 'stopped']);
  });

  it.each([
    ['pause', 'paused', 'resume'],
    ['stop', 'unknown', 'start'],
  ])('a new holder obeys a standing %s, until it is lifted', async (order, state, lift) => {
    const first = await attach(make());
    await first.bringUp();
    await api.must(id, order);
    await api.reaches(id, order === 'pause' ? 'paused' : 'stopped');
    await first.detach();

    const agent = make();
    const second = await attach(agent);
    await second.bringUp();
    await second.bringUp();
    expect([agent.state, second.standingOrder]).toEqual([state, order]);
    await api.must(id, lift);
    expect([(await api.reaches(id, 'running')).standingOrder, agent.state]).toEqual([null, 'running']);
  });

  it('an agent keeps its lease while the log can store none of its transitions', async () => {
    const agent = make();
    await attach(agent, { ttlMs: 2000 });
    await agent.start();
    const { streams } = await (await plainClient(dev.natsUrl)).jetstreamManager();
    await streams.update('WAKELINE', { discard: 'new', max_msgs: (await streams.info('WAKELINE')).state.messages });
    const beats = (await plainClient(dev.natsUrl)).subscribe(`wakeline.v1.cmd.agent.${id}.heartbeat`);
    await agent.pause();
    await until(() => beats.getReceived() >= 6).finally(() =>
      streams.update('WAKELINE', { discard: 'old', max_msgs: -1 }),
    );
    expect((await api.reaches(id, 'paused')).lease).not.toBeNull();
  });

  it('an agent that an operator fails is told, and stops', async () => {
    const stops = [];
    const agent = make({ onStop: (_, { by }) => stops.push(by) });
    const attachment = await attach(agent);
    await agent.start();
    await api.must(id, 'transition', { to: 'failed' });
    expect(await attachment.closed).toMatchObject({ code: 'conflict', reason: 'lease_lost' });
    expect([agent.state, stops]).toEqual(['failed', ['wakeline']]);
  });

  it('an agent takes over from a holder that left it running, and is refused under another name', async () => {
    await api.must(id, 'register', { name: 'scout', version: '0' });
    for (const to of ['starting', 'running']) await api.must(id, 'transition', { to });
    await api.agent(id);
    await expect(attach(make({ name: 'other' }))).rejects.toMatchObject({ reason: 'name_fixed' });
    expect((await api.agent(id)).revision).toBe(3);
    const agent = make();
    await attach(agent);
    await agent.start();
    await until(async () => (await api.path(id)).join(' ') === 'starting running failed starting running');
    expect((await api.reaches(id, 'running')).version).toBe('1');
  });

  it('an agent and the log agree after its own calls race with orders', async () => {
    const agent = make({ onPause: () => new Promise(setImmediate) });
    await attach(agent);
    const verbs = ['start', 'pause', 'resume', 'stop'];
    for (let round = 0; round < 60; round++) {
      await Promise.allSettled([agent[verbs[round % 4]](), api.command(id, verbs[(round * 7 + (round >> 2)) % 4])]);
    }
    const settled = await until(async () => {
      const logged = await api.agent(id);
      return !logged.order && logged.state === agent.state ? logged : undefined;
    });
    expect(settled.lease).not.toBeNull();
    expect(await api.path(id)).not.toContain('failed');
  });
});

it('the client sends a command again, under the same key, when its answer is lost', async () => {
  let losses = 2;
  const proxy = createServer((incoming, outgoing) => {
    const onward = request(dev.url + incoming.url, { method: incoming.method, headers: incoming.headers }, (answer) => {
      if (losses-- > 0) return (answer.resume(), losses ? outgoing.destroy() : outgoing.writeHead(502).end('<html>'));
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    incoming.pipe(onward);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  defer(() => proxy.close().closeAllConnections());
  await api.create('retried');
  const reply = await new Client({ url: `http://127.0.0.1:${proxy.address().port}` }).agents.attach('retried');
  expect([losses, reply.revision, reply.lease]).toEqual([-1, 2, reply.entity.lease.id]);
});
