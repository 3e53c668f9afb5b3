import { createHash } from 'node:crypto';
import { askNats, plainClient, startDev, until } from '@testing';
import { loadSamples, OTHER_SAMPLES } from '@testing/samples';
import { AGENT_STATES, NEXT_STATES } from '@wakeline/domain';

let api, nats;
beforeAll(async () => {
  const dev = await startDev();
  [api, nats] = [dev.api, await plainClient(dev.natsUrl)];
});

const ask = (subject, body, fields) => askNats(nats, subject, body, fields);

const TRANSPORTS = {
  http: {
    command: (id, verb, input, fields) => api.command(id, verb, input, fields),
    get: (id, minPosition) => api.get(`/v1/agents/${id}?minPosition=${minPosition}`),
    list: (filter) => api.get(`/v1/agents?${new URLSearchParams(filter)}`),
    health: (id) => api.get(`/v1/agents/${id}/health`),
  },
  nats: {
    command: (id, verb, input = {}, fields) => ask(`cmd.agent.${id}.${verb}`, input, fields),
    get: (id, minPosition) => ask('query.agent.get', { id, minPosition }),
    list: (filter) => ask('query.agent.list', filter),
    health: (id) => ask('query.agent.health', { id }),
  },
};

describe.each(Object.entries(TRANSPORTS))('over %s', (via, { command, get, list, health }) => {
  let id;
  let count = 0;
  beforeEach(() => (id = `${via}-${++count}`));
  const refused = (status, reason) => ({ status, body: { status, reason } });

  it('registers an agent, records its transitions, and reads the same entity back', async () => {
    const profile = { name: 'scout', version: '1', labels: { id }, capabilities: [{ name: 'search', version: '2' }] };
    const first = await command(id, 'register', profile);
    expect(first).toMatchObject({
      status: 200,
      body: { revision: 1, entity: { id, ...profile, state: 'unknown', startedAt: null } },
    });
    expect(first.body.event).toMatchObject({ specversion: '1.0', source: `/agents/${id}`, authid: 'unauthenticated' });
    expect((await command(id, 'register', profile)).body).toEqual({ ...first.body, event: null });
    const { position, entity } = (await command(id, 'transition', { to: 'failed', reason: 'nul \0 half \ud83d' })).body;
    expect(entity.reason).toBe('nul \0 half \ud83d');
    expect((await get(id, position)).body).toEqual(entity);
    const filter = { state: 'failed', capability: 'search', label: `id=${id}`, minPosition: position };
    expect((await list(filter)).body).toEqual({ items: [entity], next: null });
  });

  it('answers not_found for an agent that was never registered', async () => {
    for (const answer of [await get(id, 0), await health(id), await command(id, 'start')]) {
      expect(answer).toMatchObject({ status: 404, body: { code: 'not_found', detail: `There is no agent ${id}` } });
    }
  });

  it('answers a duplicate with the first result for 64 events, and the same key with another body with a conflict', async () => {
    await api.create(id);
    const key = { 'idempotency-key': 'once' };
    const { event, position, revision } = (await command(id, 'transition', { to: 'starting', reason: 'go' }, key)).body;
    for (let step = 0; step < 63; step++) await api.must(id, 'transition', { to: step % 2 ? 'starting' : 'failed' });
    expect((await command(id, 'transition', { reason: 'go', to: 'starting' }, key)).body).toMatchObject({
      event,
      position,
      revision,
    });
    expect(await command(id, 'transition', { to: 'starting' }, key)).toMatchObject(
      refused(409, 'idempotency_key_reused'),
    );
    expect((await api.agent(id)).revision).toBe(65);
  });

  it('decides a refused command again when it is retried with the same idempotency key', async () => {
    await api.create(id);
    const again = () => command(id, 'transition', { to: 'running' }, { 'Idempotency-Key': 'k' });
    expect((await again()).status).toBe(409);
    await api.must(id, 'transition', { to: 'starting' });
    expect((await again()).status).toBe(200);
  });

  it('grants a lease, delivers orders in heartbeat replies, and links the reported transition to its order', async () => {
    await api.create(id, 'starting', 'running');
    const { lease, ttlMs, event } = (await command(id, 'attach')).body;
    expect([lease, ttlMs]).toEqual([event.id, 10_000]);
    expect(await command(id, 'attach')).toMatchObject(refused(409, 'lease_held'));
    expect(await command(id, 'transition', { to: 'paused' })).toMatchObject(refused(409, 'lease_held'));
    expect((await command(id, 'heartbeat', { lease })).body).toMatchObject({ event: null, order: null, revision: 4 });

    const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
    const order = (await command(id, 'pause', {}, { 'Correlation-Id': 'ticket-7', traceparent })).body;
    expect(order).toMatchObject({ entity: { state: 'running' }, event: { traceparent } });
    expect((await command(id, 'heartbeat', { lease })).body.order).toBe('pause');
    const report = (await command(id, 'transition', { to: 'paused', lease })).body;
    expect(report.event).toMatchObject({ causationid: order.event.id, correlationid: 'ticket-7' });

    await command(id, 'detach', { lease });
    expect(await command(id, 'heartbeat', { lease })).toMatchObject(refused(409, 'lease_lost'));
  });

  it('reports an agent as healthy only while it is running and passing its own check', async () => {
    await api.create(id, 'starting');
    expect(await health(id)).toMatchObject(refused(503, 'not_running'));
    await api.must(id, 'transition', { to: 'running' });
    expect((await health(id)).status).toBe(200);
    const { lease } = (await command(id, 'attach')).body;
    expect((await health(id)).status).toBe(200);
    await command(id, 'heartbeat', { lease, healthy: false });
    await command(id, 'heartbeat', { lease: 'not-mine', healthy: true });
    expect(await health(id)).toMatchObject(refused(503, 'unhealthy'));
    await command(id, 'heartbeat', { lease });
    expect((await health(id)).status).toBe(200);
  });

  it('fails an agent whose holder sends no heartbeats, and tells that holder', async () => {
    await api.create(id, 'starting', 'running');
    const { lease } = (await command(id, 'attach', { ttlMs: 1000 })).body;
    expect((await api.reaches(id, 'failed')).reason).toMatch(/^lease expired/);
    expect((await api.history(id)).at(-1)).toMatchObject({ authid: 'sweeper', causationid: lease });
    expect(await command(id, 'transition', { to: 'starting', lease })).toMatchObject(refused(409, 'lease_lost'));
  });

  it('reports that an agent has no holder, and lets its order lapse without hiding why the agent failed', async () => {
    await api.create(id);
    await api.must(id, 'transition', { to: 'failed', reason: 'out of memory' });
    expect((await command(id, 'start', { timeoutMs: 200, reason: 'try again' })).body).toMatchObject({
      held: false,
      warning: expect.stringContaining(`No process holds ${id}`),
      entity: { state: 'starting', reason: 'out of memory' },
    });
    expect(await api.reaches(id, 'failed')).toMatchObject({ reason: 'out of memory', order: null });
  });
});

it('allows exactly the legal transitions among all 49 pairs of states', async () => {
  const WAYS = { starting: 1, running: 2, paused: 3, stopping: 4, stopped: 5, unknown: 0 };
  const line = ['starting', 'running', 'paused', 'stopping', 'stopped'];
  const allowed = {};
  for (const from of AGENT_STATES) {
    allowed[from] = [];
    for (const to of AGENT_STATES) {
      await api.create(`${from}-${to}`, ...(from === 'failed' ? [from] : line.slice(0, WAYS[from])));
      const { status } = await api.command(`${from}-${to}`, 'transition', { to });
      if (status === 200) allowed[from].push(to);
      else expect(status).toBe(409);
    }
  }
  expect(allowed).toEqual(NEXT_STATES);
});

it('applies commands that are published with no reply subject in order, and shows live subscribers only stored events', async () => {
  const live = [];
  nats.subscribe('wakeline.v1.event.agent.published', { callback: (_, message) => live.push(message.json()) });
  nats.publish('wakeline.v1.cmd.agent.published.register', '{"name":"p","version":"1"}');
  for (const to of ['starting', 'stopped', 'running'])
    nats.publish('wakeline.v1.cmd.agent.published.transition', JSON.stringify({ to }));
  await until(() => live.length === 3);
  expect(live.map(({ data }) => data.to)).toEqual([undefined, 'starting', 'running']);
});

it('stores a hash chain that any JetStream consumer can check', async () => {
  await api.create('chained', 'starting', 'running');
  const consumer = await nats.jetstream().consumers.get('WAKELINE', { filterSubjects: 'wakeline.log.agent.chained' });
  const [events, hashes] = [[], [undefined]];
  for await (const message of await consumer.fetch({ max_messages: 3 })) {
    events.push(message.json());
    hashes.push(createHash('sha256').update(message.data).digest('hex'));
  }
  expect(events.map(({ prevhash }) => prevhash)).toEqual(hashes.slice(0, 3));
  expect(await api.history('chained')).toEqual(events);
});

it('takes a retired agent out of lists and metrics, and retires an ephemeral one by itself', async () => {
  const stopped = () => api.metric('wakeline_agents{state="stopped"}');
  await api.must('pod', 'register', {
    name: 'pod',
    version: '1',
    labels: { pod: '' },
    ephemeral: true,
    retireAfterMs: 1500,
  });
  await api.read('/v1/agents');
  const before = await stopped();
  for (const to of ['starting', 'stopping', 'stopped']) await api.must('pod', 'transition', { to });
  await until(async () => (await stopped()) === before + 1);
  await until(async () => (await api.agent('pod')).retired);
  expect([(await api.read('/v1/agents?label=pod')).items, await stopped()]).toEqual([[], before]);
  await until(async () => (await api.history('pod')).at(-1).type === 'wakeline.agent.retired.v1');
});

it('quarantines an agent whose history holds an invalid message, and no other', async () => {
  await api.create('spoiled');
  await nats.jetstream().publish('wakeline.log.agent.spoiled', 'junk');
  await api.create('sound');
  for (const answer of [
    await api.command('spoiled', 'start'),
    await api.get(`/v1/agents/spoiled?minPosition=${api.position}`),
  ]) {
    expect(answer).toMatchObject({ status: 503, body: { reason: 'quarantined' } });
  }
  expect([(await api.history('spoiled')).length, await api.metric('wakeline_agents_view_quarantined')]).toEqual([1, 1]);
});

function routeOf(plural, verb) {
  if (verb === 'list' || ['caller', 'storage'].includes(plural)) return `/v1/${plural}`;
  return verb === 'get' ? `/v1/${plural}/{id}` : `/v1/${plural}/{id}/${verb}`;
}

it('describes every route in OpenAPI, and every route that it describes answers', async () => {
  const { body: document } = await api.get('/openapi.json');
  const samples = await loadSamples();
  const routes = [...samples, ...OTHER_SAMPLES].flatMap(({ plural, access }) =>
    Object.keys(access).map((verb) => routeOf(plural, verb)),
  );
  routes.push('/v1/runs/{id}/signals/{name}');
  expect(Object.keys(document.paths).sort()).toEqual(routes.sort());

  await (await api.grant('denied', { role: 'viewer' })).command('described', 'stop');
  await until(() => api.read('/v1/denials/denied/events'));
  for (const { plural, firstCommand } of samples.filter(({ firstCommand }) => firstCommand)) {
    const [verb, input] = firstCommand('described');
    api.position = (await api.send('POST', `/v1/${plural}/described/${verb}`, JSON.stringify(input))).body.position;
    await until(() => api.read(`/v1/${plural}/described`));
    await until(() => api.read(`/v1/${plural}/described/events`));
  }
  // A throttle exists once it has admitted a run.
  const throttled = { workflow: 'w', pool: 'none', throttle: { key: 'described', concurrency: 1 } };
  await api.send('POST', '/v1/runs/throttled/start', JSON.stringify(throttled));
  await api.send('POST', '/v1/runs/throttled/claim', JSON.stringify({ worker: 'w', pool: 'none', workflows: ['w'] }));
  await until(() => api.read('/v1/throttles/described/events'));
  // An account exists once it has held a call, and its id is not chosen.
  await api.send('POST', '/v1/budgets/counting/set', JSON.stringify({ tokens: 1e6, per: 'total', owner: 'ada' }));
  const [, call] = samples.find(({ plural }) => plural === 'calls').firstCommand();
  await api.send('POST', '/v1/calls/counted/open', JSON.stringify(call));
  const account = await until(async () => (await api.read('/v1/accounts')).items[0]);
  // A key needs a lease.
  await api.must('keyed', 'register', { name: 'keyed', version: '1' });
  const { lease } = await api.must('keyed', 'attach', {});
  await api.send('POST', '/v1/keys/described/issue', JSON.stringify({ agent: 'keyed', lease }));
  // A rule's id is the kind that it erases.
  await api.send('POST', '/v1/retentions/memory/set', JSON.stringify({ keep: '365d' }));
  const idsByPlural = { denials: 'denied', accounts: account.id, retentions: 'memory' };
  // The system's commands need a log that is restored or damaged.
  const paths = Object.entries(document.paths).filter(([path]) => !path.startsWith('/v1/systems'));
  // After its delete, a conversation's other routes answer 404 too.
  for (const [path, operations] of paths.toSorted(([a], [b]) => a.endsWith('/delete') - b.endsWith('/delete'))) {
    const id = idsByPlural[path.split('/')[2]] ?? 'described';
    const { status } = await api.send(Object.keys(operations)[0].toUpperCase(), path.replace('{id}', id));
    expect([path, status]).not.toEqual([path, 404]);
  }
  const { schema } = document.paths['/v1/agents/{id}/register'].post.requestBody.content['application/json'];
  expect(schema).toMatchObject({ required: ['name', 'version'], properties: { name: { maxLength: 256 } } });
  const refs = [...JSON.stringify(document).matchAll(/"\$ref":"#\/components\/schemas\/(\w+)"/g)].map(
    ([, name]) => name,
  );
  expect(new Set(refs)).toEqual(new Set(Object.keys(document.components.schemas)));
});

it("serves the dashboard's files, gzipped for a client that accepts that, and no other file", async () => {
  const page = await api.get('/', { accept: 'text/html' });
  const policy = { 'content-security-policy': expect.stringContaining("default-src 'none'") };
  expect(page.headers).toMatchObject({
    ...policy,
    'content-type': 'text/html; charset=utf-8',
    'cache-control': 'no-cache',
  });
  const [script] = /\/assets\/[^"]+\.js/.exec(page.body);
  const [plain, packed] = [await api.get(script), await fetch(api.url + script)];
  expect(plain.headers).toMatchObject({
    ...policy,
    'content-type': expect.stringContaining('javascript'),
    'cache-control': 'max-age=31536000, immutable',
    'x-content-type-options': 'nosniff',
  });
  expect([plain.headers['content-encoding'], packed.headers.get('content-encoding')]).toEqual([undefined, 'gzip']);
  expect(await packed.text()).toBe(plain.body);
  for (const path of ['/', script]) {
    const head = await fetch(api.url + path, { method: 'HEAD', headers: { accept: 'text/html' } });
    expect([head.status, await head.text()]).toEqual([200, '']);
  }
  for (const path of ['/assets/missing.js', '/assets/..%2F..%2Fcli.js', `${script}.gz`])
    expect((await api.get(path)).body).toMatchObject({ status: 404, reason: 'unknown_route' });
});
