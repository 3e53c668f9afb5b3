import { createHash } from 'node:crypto';
import { LocalNats, newDatabase, plainClient, serve, serveAll, until } from '@testing';
import { AGENT_STATES, NEXT } from '@wakeline/domain';

let nodes, api, replicas, env;
beforeAll(async () => {
  nodes = await LocalNats.cluster();
  env = {
    WAKELINE_NATS_URL: nodes.map(({ url }) => url).join(','),
    WAKELINE_LOG_REPLICAS: '3',
    WAKELINE_DATABASE_URL: await newDatabase(),
  };
  const [services, second] = await Promise.all([serveAll(env), serve('lifecycle', env)]);
  [api, replicas] = [services.gateway.api, [services.lifecycle, second]];
});

const served = ({ api }) => api.metric('wakeline_requests_total{service="lifecycle",code="ok"}');

async function expectLegalPath(id, acknowledged) {
  const events = await api.history(id);
  expect(events.map(({ revision }) => revision)).toEqual(events.map((_, index) => index + 1));
  let state = 'unknown';
  for (const [index, { data, prevhash }] of events.slice(1).entries()) {
    expect([data.from, NEXT[state].includes(data.to)]).toEqual([state, true]);
    expect(prevhash).toBe(createHash('sha256').update(JSON.stringify(events[index])).digest('hex'));
    state = data.to;
  }
  expect(events.slice(1)).toEqual(acknowledged.sort((a, b) => a.revision - b.revision));
  expect((await api.agent(id)).state).toBe(state);
}

/**
 * Several clients for each agent send transitions without reading its state. Returns each agent's acknowledged events.
 */
async function race(ids, rounds, send) {
  const acknowledged = Object.fromEntries(ids.map((id) => [id, []]));
  for (const id of ids) await api.create(id);
  const client = async (id, offset) => {
    for (let round = 0; round < rounds; round++) {
      const { status, body } = await send(id, { to: AGENT_STATES[1 + ((round + offset) % 6)] }, round);
      expect([200, 409]).toContain(status);
      if (status === 200) acknowledged[id].push(body.event);
    }
  };
  await Promise.all(ids.flatMap((id) => [0, 1, 2, 3].map((offset) => client(id, offset))));
  return Object.entries(acknowledged);
}

it('keeps each history a legal path with no gap, while two replicas race on three NATS nodes', async () => {
  const results = await race(['a', 'b', 'c', 'd', 'e', 'f'], 80, (id, move) => api.command(id, 'transition', move));
  for (const [id, acknowledged] of results) {
    expect(acknowledged.length).toBeGreaterThan(30);
    await expectLegalPath(id, acknowledged);
  }
  for (const replica of replicas) expect(await served(replica)).toBeGreaterThan(50);
});

it('lets only one of racing holders win, and stores one event for racing duplicates', async () => {
  for (let round = 0; round < 10; round++) {
    await api.create(`held-${round}`);
    const all = (verb, headers) =>
      Promise.all(Array.from({ length: 8 }, () => api.command(`held-${round}`, verb, {}, headers)));
    expect((await all('attach')).map(({ status }) => status).sort()).toEqual([200, ...Array(7).fill(409)]);
    const repeats = await all('start', { 'idempotency-key': 'same' });
    expect(repeats.map(({ body }) => [body.revision, body.event?.id])).toEqual(
      Array(8).fill([3, repeats[0].body.event.id]),
    );
  }
});

it("commits a busy board's commands together, each once, among duplicates and refusals", async () => {
  const send = (verb, input, key) =>
    api.send('POST', `/v1/boards/busy/${verb}`, JSON.stringify(input), key && { 'idempotency-key': key });
  expect((await send('create', {})).body).toMatchObject({ revision: 1 });
  const items = Array.from({ length: 60 }, (_, index) => String(index));
  const add = (item) => send('add', { item, title: item }, `add-${item}`);
  const answers = await Promise.all(
    items.map((item, index) =>
      Promise.all([
        add(item),
        index % 10 === 0 && add(item),
        index % 25 === 0 && send('land', { item, agent: 'nobody', commit: 'a'.repeat(40) }),
      ]),
    ),
  );
  expect(answers.flatMap(([{ status, body }]) => (status === 200 ? [] : body))).toEqual([]);
  api.position = Math.max(...answers.map(([{ body }]) => body.position));
  const history = (await api.read('/v1/boards/busy/events?limit=100')).items;
  expect(history.map(({ event }) => event.revision)).toEqual(Array.from({ length: 61 }, (_, index) => index + 1));
  for (const [index, [{ body }, repeat, refused]] of answers.entries()) {
    expect([body.event.data.item, body.entity.revision >= body.revision]).toEqual([items[index], true]);
    expect(history[body.revision - 1]).toEqual({ position: body.position, event: body.event });
    if (repeat) expect(repeat.body.event).toEqual(body.event);
    if (refused) expect(refused.body.code).toMatch(/^(conflict|not_found)$/);
  }
});

it('never refuses a command because of a stale cache', async () => {
  const cycle = ['starting', 'running', 'paused', 'stopping', 'stopped'];
  await api.create('cached', ...Array(20).fill(cycle).flat());
  expect((await api.agent('cached')).revision).toBe(101);
});

it('answers no heartbeat from a stale cache', async () => {
  await api.create('beating');
  const { lease } = await api.must('beating', 'attach', { ttlMs: 600_000 });
  const beats = () => Promise.all(Array.from({ length: 30 }, () => api.command('beating', 'heartbeat', { lease })));
  expect(new Set((await beats()).map(({ status }) => status))).toEqual(new Set([200]));
  await api.must('beating', 'detach', { lease });
  expect(new Set((await beats()).map(({ body }) => body.reason))).toEqual(new Set(['lease_lost']));
});

it('loses no acknowledged event and stores none twice, when the leader and a replica are killed', async () => {
  const manager = await (await plainClient(nodes[0].url)).jetstreamManager();
  const { leader } = (await manager.streams.info('WAKELINE')).cluster;
  let killing;
  const results = await race(['k1', 'k2', 'k3'], 40, async (id, move, round) => {
    if (round === 10)
      killing ??= Promise.all([
        nodes.find(({ name }) => name === leader).down('SIGKILL'),
        replicas[1].child.kill('SIGKILL'),
      ]);
    const headers = { 'idempotency-key': crypto.randomUUID() };
    return until(async () => {
      const answer = await api.command(id, 'transition', move, headers);
      return answer.status === 503 || answer.status === 504 ? undefined : answer;
    }, 90_000);
  });
  await killing;
  await until(() => Promise.all([api.read('/v1/events?limit=1'), api.read('/v1/agents?limit=1')]), 90_000);
  for (const [id, acknowledged] of results) await expectLegalPath(id, acknowledged);
});
