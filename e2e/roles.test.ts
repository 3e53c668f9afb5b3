import { ADMIN_TOKEN, askNats, bearer, GUARDED, LocalNats, newDatabase, plainClient, serveAll, until } from '@testing';
import { KINDS, QUERIES } from '@wakeline/domain';

const ALL = 'viewer agent worker operator admin';
const HOLDS = 'agent worker operator admin';
const ORDERS = 'operator admin';
const READS = 'viewer worker operator admin';
const WORKS = 'worker admin';
const RUNS = 'worker operator admin';
const lease = 'none';
const digest = '0'.repeat(64);
const [item, commit] = ['i', '0'.repeat(40)];
const step = { step: 's', skill: 's' };

/** Who may do what, written apart from the catalogue, with an input that passes validation. */
const MAY = {
  'agent.register': [HOLDS, { name: 'me', version: '1' }],
  'agent.transition': [HOLDS, { to: 'paused' }],
  'agent.attach': [HOLDS],
  'agent.heartbeat': [HOLDS, { lease: 'none' }],
  'agent.detach': [HOLDS, { lease: 'none' }],
  'agent.wait': [HOLDS, { lease: 'none' }],
  'agent.release': [ORDERS],
  'agent.start': [ORDERS],
  'agent.stop': [ORDERS],
  'agent.pause': [ORDERS],
  'agent.resume': [ORDERS],
  'agent.retire': [ORDERS],
  'agent.list': [ALL],
  'agent.get': [ALL],
  'agent.health': [ALL],
  'agent.capabilities': [ALL],
  'agent.can': [ALL, { capability: 'c' }],
  'agent.events': [ALL],
  'conversation.create': [ORDERS],
  'conversation.send': [ORDERS, { text: 'hi' }],
  'conversation.abort': [ORDERS],
  'conversation.retry': [ORDERS],
  'conversation.rename': [ORDERS, { title: 't' }],
  'conversation.tag': [ORDERS],
  'conversation.archive': [ORDERS],
  'conversation.unarchive': [ORDERS],
  'conversation.delete': [ORDERS],
  'conversation.import': [ORDERS, { fingerprint: 'f', total: 0, messages: [] }],
  'conversation.claim': [WORKS, { worker: 'w', agent: 'a' }],
  'conversation.heartbeat': [WORKS, { lease }],
  'conversation.write': [WORKS, { lease, offset: 0, text: 'x' }],
  'conversation.upload': [WORKS, { lease, digest, bytes: 0, offset: 0, base64: '' }],
  'conversation.finish': [WORKS, { lease, outcome: 'failed' }],
  'conversation.release': [WORKS, { lease }],
  'conversation.equip': [ORDERS],
  'conversation.approve': [ORDERS],
  'conversation.reject': [ORDERS],
  'conversation.tell': [RUNS, { to: 'other', text: 'hi' }],
  'conversation.discover': [WORKS, { lease, mcpTools: {} }],
  'conversation.result': [WORKS, { lease, call: 'c', output: '' }],
  'conversation.list': [READS],
  'conversation.get': [READS],
  'conversation.messages': [READS],
  'conversation.turns': [READS],
  'conversation.stream': [READS],
  'conversation.export': [READS],
  'conversation.blob': [READS, { digest }],
  'conversation.events': [READS],
  'persona.create': [ORDERS, { name: 'n' }],
  'persona.change': [ORDERS],
  'persona.backstory': [ORDERS],
  'persona.delete': [ORDERS],
  'persona.list': [READS],
  'persona.get': [READS],
  'persona.events': [READS],
  'feedback.request': [ORDERS, { personas: ['none'], context: 'c' }],
  'feedback.retry': [ORDERS],
  'feedback.delete': [ORDERS],
  'feedback.list': [READS],
  'feedback.get': [READS],
  'feedback.blob': [READS, { digest }],
  'feedback.events': [READS],
  'project.create': [ORDERS, { stages: ['s'] }],
  'project.write': [ORDERS, { stage: 's' }],
  'project.save': [ORDERS, { stage: 's', content: 'c' }],
  'project.complete': [ORDERS, { stage: 's' }],
  'project.reopen': [ORDERS, { stage: 's' }],
  'project.delete': [ORDERS],
  'project.list': [READS],
  'project.get': [READS],
  'project.stage': [READS, { stage: 's' }],
  'project.events': [READS],
  'run.start': [ORDERS, { blueprint: 'b' }],
  'run.cancel': [ORDERS],
  'run.approve': [ORDERS],
  'run.reject': [ORDERS],
  'run.claim': [RUNS, { worker: 'w' }],
  'run.heartbeat': [RUNS, { lease }],
  'run.advance': [RUNS, { lease, to: 'loaded' }],
  'run.plan': [RUNS, { lease, by: 'model', decisions: [] }],
  'run.begin': [RUNS, { lease, index: 0, step: 's', skill: 's', attempt: 1 }],
  'run.attempt': [
    RUNS,
    {
      lease,
      ...step,
      index: 0,
      attempt: 1,
      status: 'failed',
      next: 'continue',
      startedAt: '2026-01-01T00:00:00Z',
      durationMs: 1,
    },
  ],
  'run.call': [
    RUNS,
    { lease, key: 'k', purpose: 'plan', provider: 'p', model: 'm', inputTokens: 1, outputTokens: 1, durationMs: 1 },
  ],
  'run.ask': [RUNS, { lease, step: 's', kind: 'approval', message: '?' }],
  'run.reflect': [RUNS, { lease, by: 'rules', goalMet: true, summary: '', worked: [], failed: [], lessons: [] }],
  'run.warn': [RUNS, { lease, message: '!' }],
  'run.upload': [RUNS, { lease, digest, bytes: 0, offset: 0, base64: '' }],
  'run.release': [RUNS, { lease }],
  'run.list': [READS],
  'run.get': [READS],
  'run.log': [READS],
  'run.decisions': [READS],
  'run.trace': [READS],
  'run.calls': [READS],
  'run.blob': [READS, { digest }],
  'run.events': [READS],
  'blueprint.publish': [ORDERS, { definition: { id: 'me', goal: 'g', steps: [{ id: 's', skill: 's' }] } }],
  'blueprint.record': [RUNS, { run: 'r' }],
  'blueprint.list': [READS],
  'blueprint.get': [READS],
  'blueprint.definition': [READS],
  'blueprint.events': [READS],
  'memory.remember': [RUNS, { agent: 'me', text: 't' }],
  'memory.forget': [ORDERS],
  'memory.list': [READS],
  'memory.get': [READS],
  'memory.events': [READS],
  'board.create': [ORDERS],
  'board.configure': [ORDERS],
  'board.add': [RUNS, { item, title: 't' }],
  'board.edit': [RUNS, { item }],
  'board.remove': [RUNS, { item }],
  'board.unpark': [ORDERS, { item }],
  'board.pop': [HOLDS, { agent: 'me' }],
  'board.progress': [HOLDS, { agent: 'me', item, commit }],
  'board.land': [HOLDS, { agent: 'me', item, commit }],
  'board.release': [HOLDS, { agent: 'me' }],
  'board.remote': [HOLDS, { agent: 'me' }],
  'board.flush': [ORDERS],
  'board.approve': [ORDERS],
  'board.reject': [ORDERS],
  'board.dismiss': [RUNS, { key: 'k' }],
  'board.claim': [RUNS, { worker: 'w' }],
  'board.heartbeat': [RUNS, { lease }],
  'board.resign': [RUNS, { lease }],
  'board.bundle': [
    RUNS,
    { lease, head: commit, base: commit, commits: {}, conflicted: false, branch: 'b', items: [{ item, commit }] },
  ],
  'board.revise': [RUNS, { lease, bundle: 1 }],
  'board.close': [RUNS, { lease, bundle: 1, outcome: 'merged' }],
  'board.recall': [RUNS, { lease, item, trigger: 'missing', failure: 'f' }],
  'board.tidy': [RUNS, { lease }],
  'board.raise': [RUNS, { lease, key: 'k', kind: 'permission', message: 'm' }],
  'board.list': [ALL],
  'board.get': [ALL],
  'board.items': [ALL],
  'board.bundles': [ALL],
  'board.lineage': [ALL, { commit }],
  'board.events': [READS],
  'settings.change': ['admin'],
  'settings.reset': ['admin'],
  'settings.get': [READS],
  'settings.validate': [READS],
  'settings.offer': [WORKS, { worker: 'w' }],
  'settings.events': [READS],
  'event.list': [ALL],
  'token.create': ['admin', { role: 'viewer' }],
  'token.revoke': ['admin'],
  'token.list': ['admin'],
  'token.get': ['admin'],
  'token.events': ['admin'],
  'denial.list': ['admin'],
  'denial.get': ['admin'],
  'denial.events': ['admin'],
  'system.release': ['admin'],
  'system.accept': ['admin'],
  'system.remove': ['admin', { position: 999_999 }],
  'system.get': [READS],
  'system.events': [READS],
  'view.get': ['admin'],
  'view.rebuild': ['admin'],
  'caller.get': [ALL],
  'finding.list': ['admin'],
};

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
  for (const role of ALL.split(' '))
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

const idFor = ({ kind }) => ({ system: 'main', view: 'agents' })[kind] ?? 'me';

it('has a line for everything in the catalogue', () => {
  expect(CATALOGUE.map(({ kind, verb }) => `${kind}.${verb}`).sort()).toEqual(Object.keys(MAY).sort());
});

it.each(['nobody', 'stranger'])(
  'answers 401 to %s for the whole catalogue, the same on both transports',
  async (who) => {
    for (const entry of CATALOGUE) {
      const [http, overNats] = await sendBothWays(entry, as[who], idFor(entry));
      const reason = who === 'nobody' ? 'no_token' : 'invalid_token';
      expect([entry.route, http.status, http.body.reason]).toEqual([entry.route, 401, reason]);
      expect(http.headers['www-authenticate']).toBe('Bearer');
      expect(overNats).toEqual({ status: 401, body: http.body });
    }
  },
);

it.each(ALL.split(' '))('lets %s do what its role may and nothing else, on both transports', async (role) => {
  for (const entry of CATALOGUE) {
    const name = `${entry.kind}.${entry.verb}`;
    const [http, overNats] = await sendBothWays(entry, as[role], idFor(entry));
    if (MAY[name][0].split(' ').includes(role)) {
      // Past the access check, it is for the entity to say. An agent that isn't running has no health.
      const answered = ({ status, body }) => [200, 404, 409].includes(status) || body.reason === 'not_running';
      expect([name, answered(http), answered(overNats)]).toEqual([name, true, true]);
    } else {
      expect([name, http.status, http.body.reason]).toEqual([name, 403, 'not_allowed']);
      expect(overNats).toEqual({ status: 403, body: http.body });
    }
  }
});

it('keeps an agent from every other agent, whether or not that exists', async () => {
  for (const entry of CATALOGUE.filter(({ kind, route }) => kind === 'agent' && route.includes('{id}'))) {
    for (const id of ['other', 'missing'])
      expect((await sendBothWays(entry, as.agent, id)).map(({ status }) => status)).toEqual([403, 403]);
  }
  expect(await admin.history('other')).toHaveLength(1);
});

it('checks streams and exports as it checks pages', async () => {
  for (const { kind, verb, route } of QUERIES.filter(({ live }) => live)) {
    for (const who of ['nobody', ...ALL.split(' ')]) {
      const path = route.replace('{id}', idFor({ kind }));
      const denied = who === 'nobody' ? 401 : MAY[`${kind}.${verb}`][0].includes(who) ? undefined : 403;
      const answers = [await as[who].stream(path), await as[who].get(path, { accept: 'text/csv' })];
      const denials = answers.map(({ status }) => ([200, 404].includes(status) ? undefined : status));
      expect([path, who, ...denials]).toEqual([path, who, denied, denied]);
    }
  }
});

const SHARED = ['/agents/me', '/agents/other', '/blueprints/me', '/boards/me', '/memories/me'];
const OPERATORS_OWN = [
  '/conversations/me',
  '/conversations/persona',
  '/conversations/project',
  '/personas/me',
  '/projects/me',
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

  it('is all that lists show, now and in the past', async () => {
    for (const at of ['', `&at=${position}`]) {
      const { items } = await as[role].read(`/v1/agents?includeRetired=true${at}`);
      expect(items.map(({ id }) => `/agents/${id}`)).toEqual(sources.filter((source) => source.startsWith('/agents/')));
    }
  });

  it('is all that the history, an export and a live stream show', async () => {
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
