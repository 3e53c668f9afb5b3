import { ADMIN_TOKEN, askNats, bearer, GUARDED, LocalNats, newDatabase, plainClient, serveAll, until } from '@testing';
import { KINDS, QUERIES } from '@wakeline/domain';
import { EVERYONE, loadSamples, OTHER_SAMPLES } from '@testing/samples';

/** Who may do what, by names such as `agent.start`. It is written apart from the catalogue. */
const MAY = Object.fromEntries(
  [...(await loadSamples()), ...OTHER_SAMPLES].flatMap(({ kind, access }) =>
    Object.entries(access).map(([verb, rule]) => [`${kind}.${verb}`, rule]),
  ),
);

const CATALOGUE = [
  ...KINDS.flatMap(({ name, plural, commands }) =>
    Object.keys(commands).map((verb) => ({ kind: name, verb, route: `/v1/${plural}/{id}/${verb}`, command: true })),
  ),
  ...QUERIES,
];

let admin, nats, as;
beforeAll(async () => {
  const { url } = await LocalNats.start();
  const { gateway } = await serveAll({
    ...GUARDED,
    WAKELINE_NATS_URL: url,
    WAKELINE_DATABASE_URL: await newDatabase(),
  });
  [admin, nats] = [gateway.api.as(ADMIN_TOKEN), await plainClient(url)];
  as = { nobody: admin.as(undefined), stranger: admin.as(`wlt_as-admin.${'0'.repeat(64)}`) };
  for (const role of EVERYONE)
    as[role] = await admin.grant(`as-${role}`, { role, ...(role === 'agent' && { agent: 'me' }) });
  for (const id of ['me', 'other']) await admin.create(id);
});

function sendBothWays({ kind, verb, route, method, command }, caller, id) {
  const input = MAY[`${kind}.${verb}`][1] ?? {};
  const path = route.replace('{id}', id);
  const subject = command ? `cmd.${kind}.${id}.${verb}` : `query.${kind}.${verb}`;
  return Promise.all([
    command
      ? caller.send('POST', path, JSON.stringify(input))
      : caller.send(method ?? 'GET', `${path}?${new URLSearchParams(input)}`),
    askNats(nats, subject, command || path === route ? input : { id, ...input }, bearer(caller.token)),
  ]);
}

const idFor = ({ kind }) => ({ system: 'main', view: 'agents', retention: 'run' })[kind] ?? 'me';

/** A denied request changes nothing that another depends on, so these are sent in batches, which is much faster. */
async function forEachDenied(entries, check) {
  for (let first = 0; first < entries.length; first += 25)
    await Promise.all(entries.slice(first, first + 25).map(check));
}

it('has a rule of access for every command and query in the catalogue', () => {
  expect(CATALOGUE.map(({ kind, verb }) => `${kind}.${verb}`).sort()).toEqual(Object.keys(MAY).sort());
});

it.each(['nobody', 'stranger'])(
  'answers 401 to %s for the whole catalogue, the same on both transports',
  async (who) => {
    await forEachDenied(CATALOGUE, async (entry) => {
      const [http, overNats] = await sendBothWays(entry, as[who], idFor(entry));
      const reason = who === 'nobody' ? 'no_token' : 'invalid_token';
      expect([entry.route, http.status, http.body.reason]).toEqual([entry.route, 401, reason]);
      expect(http.headers['www-authenticate']).toBe('Bearer');
      expect(overNats).toEqual({ status: 401, body: http.body });
    });
  },
);

it.each(EVERYONE)('lets %s do what its role may and nothing else, on both transports', async (role) => {
  const isAllowed = ({ kind, verb }) => MAY[`${kind}.${verb}`][0].includes(role);
  for (const entry of CATALOGUE.filter(isAllowed)) {
    // The later tests need the agent `me`, which may be retired by now, and so could be deleted.
    const id = entry.route === '/v1/agents/{id}/delete' ? 'other' : idFor(entry);
    const [http, overNats] = await sendBothWays(entry, as[role], id);
    // Past the access check, the answer depends on the entity. An agent that isn't running has no health.
    const answered = ({ status, body }) => [200, 404, 409].includes(status) || body.reason === 'not_running';
    expect([entry.route, answered(http), answered(overNats)]).toEqual([entry.route, true, true]);
  }
  const denied = CATALOGUE.filter((entry) => !isAllowed(entry));
  await forEachDenied(denied, async (entry) => {
    const [http, overNats] = await sendBothWays(entry, as[role], idFor(entry));
    expect([entry.route, http.status, http.body.reason]).toEqual([entry.route, 403, 'not_allowed']);
    expect(overNats).toEqual({ status: 403, body: http.body });
  });
});

it('denies an agent access to every other agent, whether or not the other exists', async () => {
  for (const entry of CATALOGUE.filter(({ kind, route }) => kind === 'agent' && route.includes('{id}'))) {
    for (const id of ['other', 'missing'])
      expect((await sendBothWays(entry, as.agent, id)).map(({ status }) => status)).toEqual([403, 403]);
  }
  expect(await admin.history('other')).toHaveLength(1);
});

it('checks access to streams and exports as it does to pages', async () => {
  for (const { kind, verb, route } of QUERIES.filter(({ live }) => live)) {
    for (const who of ['nobody', ...EVERYONE]) {
      const path = route.replace('{id}', idFor({ kind }));
      const denied = who === 'nobody' ? 401 : MAY[`${kind}.${verb}`][0].includes(who) ? undefined : 403;
      const answers = [await as[who].stream(path), await as[who].get(path, { accept: 'text/csv' })];
      const denials = answers.map(({ status }) => ([200, 404].includes(status) ? undefined : status));
      expect([path, who, ...denials]).toEqual([path, who, denied, denied]);
    }
  }
});

const SHARED = [
  '/agents/me',
  '/agents/other',
  '/blueprints/me',
  '/boards/me',
  '/budgets/me',
  '/memories/me',
  '/prices/me',
  '/retentions/run',
];
const OPERATORS_OWN = [
  '/conversations/me',
  '/conversations/persona',
  '/conversations/project',
  '/personas/me',
  '/projects/me',
  '/transcripts/me',
];

describe.each([
  ['agent', ['/agents/me']],
  ['viewer', SHARED],
  ['operator', [...SHARED, ...OPERATORS_OWN].sort()],
])('what %s reads', (role, sources) => {
  // The id of a conversation that Wakeline makes ends in a UUID.
  const sourcesOf = (items) =>
    [...new Set(items.map(({ event }) => event.source))].map((source) => source.replace(/-[\da-f-]{36}$/, '')).sort();
  let position;
  beforeAll(async () => {
    ({ position } = await admin.must('me', 'register', { name: 'me', version: '1', labels: { role } }));
    as[role].position = position;
  });

  it('is the only thing that lists show, now and in the past', async () => {
    for (const at of ['', `&at=${position}`]) {
      const { items } = await as[role].read(`/v1/agents?includeRetired=true${at}`);
      expect(items.map(({ id }) => `/agents/${id}`)).toEqual(sources.filter((source) => source.startsWith('/agents/')));
    }
  });

  it('is the only thing that the history, an export and a live stream show', async () => {
    expect(sourcesOf((await admin.read('/v1/events?limit=1000')).items)).toEqual(
      expect.arrayContaining(['/tokens/as-admin', '/denials/as-viewer']),
    );
    expect(sourcesOf((await as[role].read('/v1/events?limit=1000')).items)).toEqual(sources);
    const overNats = await askNats(nats, 'query.event.list', { limit: 1000 }, bearer(as[role].token));
    expect(sourcesOf(overNats.body.items)).toEqual(sources);
    const exported = await fetch(`${admin.url}/v1/events`, {
      headers: { accept: 'application/x-ndjson', ...bearer(as[role].token) },
    });
    const lines = (await exported.text()).trim().split('\n');
    expect(sourcesOf(lines.map((line) => ({ event: JSON.parse(line) })))).toEqual(sources);
    const stream = await as[role].stream('/v1/events?after=0');
    await until(() => stream.items.some((item) => item.position === position));
    expect(sourcesOf(stream.items)).toEqual(sources);
  });

  it('is not widened by a filter', async () => {
    expect((await as[role].get('/v1/events?kind=token')).status).toBe(403);
    expect((await as[role].stream('/v1/events?kind=denial&after=0')).status).toBe(403);
    expect((await as[role].read('/v1/events?type=wakeline.token.created.v1')).items).toEqual([]);
  });
});
