import { Awkward } from '@testing/awkward';
import { startDev, tempDir, until, wakeline } from '@testing';
import { findKind, KINDS, QUERIES, VIEWS } from '@wakeline/domain';
import { Random } from '../faults/random.js';

const SEED = process.env.PROPERTY_SEED ?? 'awkward';
const awkward = new Awkward(new Random(SEED));
const PNG = `iVBORw0KGg${'A'.repeat(500_002)}`;
const COMMIT = 'f'.repeat(40);
/** No worker serves it, so the test plays the worker. */
const pool = 'unserved';
const ttlMs = 3_600_000;
const without = (...fields) => Object.fromEntries(fields.map((field) => [field, undefined]));

let dev;
const sent = new Set();

/** Each is half of the one before. One shape keeps its texts at full length for as long as it can, and the other its lists. */
function sizesOf(shape) {
  const halves = Array.from({ length: 15 }, (_, step) => 2 ** -step);
  const [kept, cut] = shape === 'long' ? ['chars', 'entries'] : ['entries', 'chars'];
  return [...halves.map((part) => ({ [kept]: 1, [cut]: part })), ...halves.map((part) => ({ [kept]: part, [cut]: 0 }))];
}

/** Returns a function that sends an entity the largest awkward input that a command accepts, and returns the reply. */
function commandsOf(kind, id, shape) {
  const { plural, commands } = findKind(kind);
  return async (verb, fixed = {}) => {
    let refusal;
    for (const size of sizesOf(shape)) {
      const input = awkward.input(commands[verb].input, size, fixed);
      if (!input) continue;
      const parsed = commands[verb].input.safeParse(JSON.parse(JSON.stringify(input)));
      const answer =
        parsed.success && (await dev.api.send('POST', `/v1/${plural}/${id}/${verb}`, JSON.stringify(input)));
      if (answer.status === 200) {
        sent.add(`${kind}.${verb}`);
        dev.api.position = Math.max(dev.api.position, answer.body.position);
        return answer.body;
      }
      refusal = answer ? answer.body : parsed.error.issues[0];
      if (answer && ![400, 413].includes(answer.status)) break;
    }
    throw new Error(
      `With the seed ${SEED}, ${kind} ${verb} ended in ${JSON.stringify(refusal).slice(0, 500)}\n${dev.child.stderr}`,
    );
  };
}

const LIVES = {
  async agent(send) {
    const { name } = (await send('register')).entity;
    await send('register', { name });
    const { entity } = await send('attach', { ttlMs });
    const lease = entity.lease.id;
    for (const [order, to] of Object.entries({
      start: 'running',
      pause: 'paused',
      resume: 'running',
      stop: 'stopped',
    })) {
      await send(order);
      await send('transition', { to, lease, ...without('from') });
    }
    await send('detach', { lease });
    const lost = (await send('attach', { ttlMs, whenCutOff: 'run' })).entity.lease.id;
    await send('start');
    await send('transition', { to: 'failed', ...without('from', 'lease') });
    await send('wait', { lease: lost });
    await send('release', { lease: lost });
    await send('retire');
  },

  async conversation(send, id, other) {
    const permissions = ['write', 'message'];
    await send('create', { pool, ...without('persona') });
    await send('equip', { permissions });
    await send('rename');
    await send('tag', without('add'));
    await send('send', { images: [PNG], whenBusy: 'queue' });
    const claim = async () => (await send('claim', { pool, ttlMs })).grant.lease;
    const counts = { inputTokens: 1, outputTokens: 1, ...without('written', 'error') };
    const call = (permission) => ({ tool: awkward.text(256), input: awkward.text(14_000), permission });
    const asked = await send('finish', {
      lease: await claim(),
      outcome: 'completed',
      calls: [call('write'), call('write')],
      ...counts,
    });
    const [first, second] = asked.entity.calls.map(({ call }) => call);
    await send('reject', { call: [first] });
    await send('approve', { call: [second] });
    const lease = await claim();
    await send('discover', { lease });
    await send('write', { lease, offset: 0, after: 0 });
    for (const call of [first, second]) await send('result', { lease, call });
    await send('finish', { lease, outcome: 'failed', ...without('written', 'calls') });
    await other('conversation', `${id}-imported`)('import', { pool, total: 1000, index: 0 });
    await other('conversation', `${id}-told`)('create', { pool, permissions, ...without('persona') });
    const teller = other('conversation', `${id}-teller`);
    await teller('create', { pool, permissions, ...without('persona') });
    await teller('tell', { to: `${id}-told`, ...without('capability', 'lease') });
  },

  async persona(send) {
    await send('create', { pool });
    await send('change', without('ifRevision'));
    await send('backstory');
  },

  async feedback(send, id) {
    await send('request', { pool, personas: [id], screenshot: PNG });
  },

  async project(send) {
    const stage = awkward.text(256);
    await send('create', { pool, stages: [stage, awkward.text(255)] });
    await send('save', { stage, completed: false, ...without('ifRevision') });
    await send('complete', { stage });
    await send('reopen', { stage });
    await send('write', { stage });
  },

  async blueprint(send, id) {
    const skills = { constructor: { prompt: awkward.text(30_000).replaceAll('$', '') } };
    const steps = [{ id: 'toString', skill: 'constructor', input: { digest: 'a'.repeat(64), bytes: 12 } }];
    await send('publish', { local: false, definition: { id, goal: awkward.text(4096), skills, steps } });
  },

  async run(send, id, other) {
    const start = { blueprint: id, pool, agent: 'runner', persistent: true, ...without('version', 'from', 'step') };
    await send('start', start);
    const step = { index: 0, step: 'toString', skill: 'constructor', attempt: 1 };
    async function askFor(command) {
      const { lease } = await command('claim', { pool, ttlMs });
      for (const to of ['loaded', 'planning']) await command('advance', { lease, to, ...without('error') });
      await command('plan', { lease, decisions: [{ step: step.step, skill: step.skill, reason: awkward.text(1024) }] });
      await command('advance', { lease, to: 'executing', ...without('error') });
      await command('ask', { lease, step: step.step, kind: 'approval' });
    }
    await askFor(send);
    await send('approve', without('step'));
    const { lease } = await send('claim', { pool, ttlMs });
    const advance = (to) => send('advance', { lease, to, ...without('error') });
    await send('begin', { lease, ...step });
    await send('call', { lease, ...without('sequence') });
    await send('warn', { lease, ...without('sequence') });
    await send('attempt', { lease, ...step, status: 'succeeded', next: 'continue' });
    await advance('reflecting');
    await send('reflect', { lease });
    await advance('persisted');
    await advance('terminated');
    const rejected = other('run', `${id}-rejected`);
    await rejected('start', start);
    await askFor(rejected);
    await rejected('reject', without('step'));
    await rejected('cancel');
  },

  async memory(send) {
    await send('remember', without('embedding'));
  },

  async board(send) {
    const [item, agent] = ['constructor', 'toString'];
    const terms = { base: 'main', approval: 'manual', ...without('repository') };
    await send('create', { ...terms, forge: 'git' });
    await send('configure', terms);
    await send('add', { item, ...without('reopened') });
    await send('edit', { item });
    const { lease } = await send('claim', { ttlMs });
    const land = async () => {
      await send('unpark', { item });
      await send('pop', { agent, item });
      await send('land', { agent, item, commit: COMMIT, ...without('assignment') });
    };
    await send('pop', { agent, item });
    await send('remote', { agent });
    await send('release', { agent, item, ...without('assignment') });
    await land();
    await send('recall', { lease, item, trigger: 'conflict', ...without('assignment') });
    await land();
    await send('bundle', { lease, branch: 'bundle', items: [{ item, commit: COMMIT }] });
    await send('revise', { lease, bundle: 1, waitsFor: 'checks' });
    await send('close', { lease, bundle: 1, outcome: 'rejected' });
    await land();
    await send('bundle', { lease, branch: 'bundle-2', items: [{ item, commit: COMMIT }] });
    await send('reject', { bundle: 2, ...without('commit') });
    const { event } = await send('raise', { lease });
    await send('raise', { lease });
    await send('dismiss', { key: event.data.key });
    await send('remove', { item });
  },

  async settings(send) {
    await send('change', { provider: 'echo', ...without('region') });
    await send('reset');
  },

  async token(send) {
    await send('create', { role: 'operator', ...without('agent', 'expiresIn') });
    await send('revoke');
  },
};

const run = (...args) => wakeline([...args, '--nats', dev.natsUrl]).result();

beforeAll(async () => {
  dev = await startDev();
  await dev.api.send('POST', `/v1/settings/${pool}/change`, '{"provider": "echo", "takesImages": true}');
});

describe.each(['long', 'wide'])('with %s input', (shape) => {
  // Objects already have a property of each of these names.
  const id = shape === 'long' ? 'constructor' : 'valueOf';
  const commands = (kind, otherId) => commandsOf(kind, otherId, shape);

  it.each(Object.keys(LIVES))(
    'the kind %s takes it, its view keeps up, and each of its queries answers',
    async (kind) => {
      await LIVES[kind](commands(kind, id), id, commands);
      const reads = QUERIES.filter(
        (query) => query.kind === kind && query.input.safeParse(query.path ? { id } : {}).success,
      );
      for (const { route, verb } of reads.filter(({ verb }) => verb !== 'stream' && verb !== 'health')) {
        const read = () => dev.api.get(`${route.replace('{id}', id)}?minPosition=${dev.api.position}`);
        const { status, body } = await until(() => read().then((answer) => answer.status !== 504 && answer));
        expect([verb, status === 200 || body]).toEqual([verb, true]);
      }
    },
  );
});

it('has tried every command that takes free text and can store it', () => {
  const takesText = ({ input }) =>
    JSON.stringify(new Awkward(new Random(SEED)).input(input, { entries: 0, chars: 0 }, without('lease'))).includes(
      '"x',
    );
  const all = KINDS.flatMap(({ name, commands }) =>
    Object.entries(commands).flatMap(([verb, command]) => (takesText(command) ? `${name}.${verb}` : [])),
  );
  // An upload's text must be base64. The system's commands need a log that is restored or damaged, and no view folds them.
  expect(all.filter((name) => !sent.has(name))).toEqual([
    'conversation.upload',
    'run.upload',
    'system.release',
    'system.accept',
    'system.remove',
  ]);
});

const backup = tempDir();

it('verifies and backs up all of that', async () => {
  expect([await run('verify'), await run('backup', backup)]).toMatchObject([{ code: 0 }, { code: 0 }]);
});

it('restores that backup', async () => {
  await dev.child.kill('SIGKILL');
  // The restored views are in the embedded database, so both kinds of database take the input.
  dev = await startDev({ args: ['--restore', backup], env: {} });
  expect((await dev.api.get('/health/ready')).status).toBe(200);
});

it('verifies what it restored', async () => {
  expect(await run('verify')).toMatchObject({ code: 0 });
  for (const { name } of VIEWS)
    expect((await dev.api.get(`/v1/views/${name}`)).body).toMatchObject({ stall: null, quarantinedCount: 0 });
});
