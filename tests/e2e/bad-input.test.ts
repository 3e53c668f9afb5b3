import { plainClient, startDev, wakeline } from '@testing';

let dev, api, nats, stored;
const lastPosition = async () => (await (await nats.jetstreamManager()).streams.info('WAKELINE')).state.last_seq;
beforeAll(async () => {
  dev = await startDev();
  [api, nats] = [dev.api, await plainClient(dev.natsUrl)];
  await api.create('known');
  stored = await lastPosition();
});
afterEach(async () => expect(await lastPosition()).toBe(stored));

const register = (more) => JSON.stringify({ name: 'n', version: '1', ...more });
const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, 'v']));

function expectProblem(problem, status, detail) {
  expect(problem).toMatchObject({
    type: expect.any(String),
    title: expect.any(String),
    status,
    detail: expect.stringContaining(detail),
  });
  expect(problem.code).toBe(
    { 400: 'validation', 403: 'forbidden', 404: 'not_found', 409: 'conflict', 413: 'too_large' }[status],
  );
}

function expectOverHttp(answer, status, detail) {
  expect([answer.status, answer.headers['content-type']]).toEqual([
    status,
    expect.stringContaining('application/problem+json'),
  ]);
  expectProblem(answer.body, status, detail);
}

async function expectOverNats(subject, body, status, detail) {
  const reply = await nats.request(`wakeline.v1.${subject}`, body, { timeout: 20_000 });
  expect([reply.headers.get('Nats-Service-Error-Code'), reply.headers.has('Nats-Service-Error')]).toEqual([
    String(status),
    true,
  ]);
  expectProblem(reply.json(), status, detail);
}

it.each([
  ['malformed JSON', 'a', 'register', '{"name":\r\n', 400, 'not valid JSON'],
  ['bytes that are not UTF-8', 'a', 'register', Buffer.from(register({ name: 'é' }), 'latin1'), 400, 'UTF-8'],
  ['null', 'a', 'register', 'null', 400, 'must be an object'],
  ['no body', 'a', 'register', '', 400, 'name is required'],
  ["a framework's envelope", 'a', 'register', `{"id":"1","data":${register()}}`, 400, 'unknown field "id", "data"'],
  ['an unknown verb', 'known', 'explode', '{}', 404, 'no verb "explode"; choose from register'],
  ['an inherited name as a verb', 'known', 'constructor', '{}', 404, 'no verb "constructor"'],
  ["the sweeper's verb", 'known', 'expire', '{}', 404, 'no verb "expire"'],
  ['an unknown state', 'known', 'transition', '{"to":"flying"}', 400, 'to must be one of unknown, starting'],
  ['an id with a dot', 'a.b', 'register', register(), 400, 'id must be'],
  ['a long id', 'a'.repeat(129), 'register', register(), 400, 'id must be 1 to 128'],
  ['a long name', 'a', 'register', register({ name: 'x'.repeat(257) }), 400, 'name must be at most 256 characters'],
  ['too many labels', 'a', 'register', register({ labels: many(65) }), 400, 'labels must have at most 64 entries'],
  [
    'metadata that is no string',
    'a',
    'register',
    register({ capabilities: [{ name: 'c', version: '1', metadata: { n: 1 } }] }),
    400,
    'capabilities.0.metadata.n must be a string',
  ],
  [
    'a large profile',
    'a',
    'register',
    register({ capabilities: Array(20).fill({ name: 'c', version: '1', description: 'x'.repeat(4000) }) }),
    400,
    'at most 64 KiB',
  ],
  ['deep nesting', 'a', 'register', '['.repeat(33) + ']'.repeat(33), 400, 'at most 32 levels'],
  ['brackets without end', 'a', 'register', '['.repeat(400_000), 400, 'at most 32 levels'],
  ['too many values', 'a', 'register', `[${'0,'.repeat(50_000)}0]`, 413, 'at most 50,000 values'],
  ['a number out of range', 'known', 'start', '{"timeoutMs":1e15}', 400, 'timeoutMs must be at most'],
])('refuses %s on both transports', async (_, id, verb, body, status, detail) => {
  expectOverHttp(await api.send('POST', `/v1/agents/${id}/${verb}`, body), status, detail);
  await expectOverNats(`cmd.agent.${id}.${verb}`, body, status, detail);
  nats.publish(`wakeline.v1.cmd.agent.${id}.${verb}`, body);
  await dev.child.prints(new RegExp(`agent.${id}.${verb}: refused a publish`));
});

it.each(['a%20b', '*', '%3E', 'a%0D%0APUB%20x', '%00', '_a'])(
  'refuses the id %s before it reaches a NATS subject',
  async (id) => {
    expectOverHttp(await api.send('POST', `/v1/agents/${id}/register`, register()), 400, 'id must be');
    expectOverHttp(await api.get(`/v1/agents/${id}`), 400, 'id must be');
    expectOverHttp(await api.get(`/v1/agents/${id}/events`, { accept: 'text/event-stream' }), 400, 'id must be');
  },
);

it.each([
  ['/v1/agents?limit=1001', 400, 'limit must be at most 1000'],
  ['/v1/agents?limit=ten', 400, 'limit must be a number'],
  ['/v1/agents?state=flying', 400, 'state must be one of'],
  ['/v1/agents?colour=red', 400, 'unknown field "colour"'],
  ['/v1/agents?cursor=nonsense', 400, 'cursor "nonsense"'],
  ['/v1/agents?minPosition=999999', 409, 'restored or replaced'],
  ['/v1/events?after=999999', 409, 'restored or replaced'],
  ['/v1/agents/known/health?minPosition=999999', 409, 'restored or replaced'],
  ['/v1/agents?at=999999', 409, "at is past the log's end"],
  ['/v1/agents/known?at=2026-01-01T10:00:00', 400, 'at must be a position, or a time with a zone'],
  ['/v1/agents/known?at=-1', 400, 'at must be a position'],
  ['/v1/events?since=yesterday', 400, 'since must be a time with a zone'],
  [
    '/v1/views/nothing',
    400,
    'id must be one of accounts, agents, boards, calls, conversations, feedback, memories, personas, projects, runs, schedules, transcripts, audit',
  ],
  ['/v1/events?type=%00', 400, 'type must be'],
  ['/v1/events?kind=robot', 404, 'no kind "robot"'],
  ['/v1/agents/nobody/events', 404, 'no agent nobody'],
  ['/v1/agents/%E0%A4', 400, 'not a valid url'],
  ['/v1/robots', 404, 'no route GET "/v1/robots"'],
  ['/nothing', 404, 'no route'],
])('refuses GET %s', async (path, status, detail) => expectOverHttp(await api.get(path), status, detail));

it.each([
  ['query.agent.get', '{', 400, 'not valid JSON'],
  ['query.agent.get', '{}', 400, 'id is required'],
  ['query.agent.list', '{"limit":0}', 400, 'limit must be at least 1'],
  ['query.agent.guess', '{}', 404, 'no query "agent.guess"; choose from account.list'],
  ['cmd.robot.a.start', '{}', 404, 'no kind "robot"'],
  ['cmd.agent.start', '{}', 400, '<kind>.<id>.<verb>'],
])('refuses a request on %s with %s', (subject, body, status, detail) => expectOverNats(subject, body, status, detail));

it('names the limit that a large request exceeds', async () => {
  const large = register({ name: 'x'.repeat(600_000) });
  await expectOverNats('cmd.agent.a.register', large, 413, 'the limit is 512 KiB');
  expectOverHttp(await api.send('POST', '/v1/agents/a/register', large), 400, 'name must be at most 256');
  expectOverHttp(await api.send('POST', '/v1/agents/a/register', ' '.repeat(16 * 2 ** 20 + 1)), 413, 'at most 16 MiB');
  expectOverHttp(
    await api.command('known', 'start', {}, { 'idempotency-key': 'k'.repeat(257) }),
    400,
    'Idempotency-Key must be at most 256',
  );
});

it.each(
  [
    ['agents/a/register', '['.repeat(16e6), 400, 'at most 32 levels'],
    ['agents/a/register', register({ labels: many(500_000) }), 413, 'at most 50,000 values'],
    ['runs/a/start', JSON.stringify({ blueprint: 'b', context: { a: 'x'.repeat(16e6) } }), 413, 'the limit is 512 KiB'],
  ].map(([path, body, status, detail]) => [path, detail, status, body]),
)('refuses a huge body for %s before it is parsed: %s', async (path, detail, status, body) =>
  expectOverHttp(await api.send('POST', `/v1/${path}`, body), status, detail),
);

it('lets a client finish sending a body that is too large, so that it can read the answer', async () => {
  for (let round = 0; round < 15; round++) {
    const answer = await api.send('POST', '/v1/agents/a/register', Buffer.alloc(17 * 2 ** 20, ' '));
    expect([answer.status, answer.headers.connection]).toEqual([413, 'keep-alive']);
  }
});

it('refuses fields in the URL of a command', async () => {
  expectOverHttp(await api.send('POST', '/v1/agents/known/start?timeoutMs=5'), 400, '"timeoutMs" can');
});

it('refuses a foreign Host or Origin, and allows its own', async () => {
  expectOverHttp(await api.command('known', 'start', {}, { host: 'rebound.example' }), 403, 'Host "rebound.example"');
  expectOverHttp(await api.get('/metrics', { host: 'localhost.example' }), 403, 'Host');
  for (const origin of ['https://site.example', 'null', 'http://127.0.0.1:1']) {
    expectOverHttp(await api.command('known', 'start', {}, { origin }), 403, 'Origin');
  }
  expect((await api.get('/v1/agents?state=&limit=&cursor=', { origin: dev.url })).status).toBe(200);
});

it.each([
  ['agent explode a', /unknown command 'explode'/],
  ['agent explode --help', /unknown command 'explode'/],
  ['agent --json explode -h', /unknown command 'explode'/],
  ['board help explode', /unknown command 'explode'/],
  ['secret lst --help', /unknown command 'lst'\n\(Did you mean list\?\)/],
  ['explode --help', /unknown command 'explode'/],
  ['run explode x', /no such command or file: "explode"/],
  ['run explode --help', /no such command or file: "explode"/],
  ['run --debug explode x', /no such command or file: "explode"/],
  ['run --json get x', /verb comes before its options/],
  ['run nothing.yaml', /nothing.yaml: there is no such file/],
  ['run a.yaml b.yaml', /it runs one file, and "b.yaml" is a word too many/],
  ['agent register a --nme x', /unknown option '--nme'/],
  ['agent register a --name x', / --version is required/],
  ['why web', /as in `wakeline why agent web`/],
  ['agent register a.b --name x --version 1', /id must be/],
  ['agent register a --name x --version 1 --label team', /must be key=value/],
  ['agent register a --name x --version 1 --capabilities [{', /not valid JSON/],
  ['agent start known --timeout-ms soon', /timeoutMs must be a number/],
  ['agent stop', /either an agent's id or --label/],
  ['agent list --url localhost:1', /url must look like/],
  ['exec --id a --restart sometimes -- true', /Allowed choices are never, on-failure, always/],
  ['exec --id a.b -- true', /--id must be/],
  ['agent list --at 01/02/2026', /A time looks like/],
  ['verify --against nothing.json', /as a seal: there is no such file/],
  ['restore nowhere', /as a backup's manifest: there is no such file/],
  ['backup x --url http://127.0.0.1:1', /needs --nats and not --url/],
  ['serve registry --port 0', /needs WAKELINE_DATABASE_URL/],
])('refuses `wakeline %s`', async (line, message) => {
  const { code, stdout, stderr } = await wakeline(line.split(' '), {
    WAKELINE_URL: dev.url,
    WAKELINE_ACCESS: 'open',
    // At the usual level, `serve` logs a line before it reads its settings.
    WAKELINE_LOG_LEVEL: 'warn',
  }).result();
  expect([code, stdout, stderr]).toEqual([1, '', expect.stringMatching(message)]);
});
