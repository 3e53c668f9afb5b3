import { Awkward } from '@testing/awkward';
import { loadSamples, without } from '@testing/samples';
import { startDev, tempDir, until, wakeline, dataWithEmptyViews } from '@testing';
import { findKind, KINDS, QUERIES, VIEWS } from '@wakeline/domain';
import { Random } from '@testing/random';

const SEED = process.env.PROPERTY_SEED ?? 'awkward';
const awkward = new Awkward(new Random(SEED));
const SAMPLES = await loadSamples();
/** No worker serves this pool, so the test plays the worker. */
const pool = 'unserved';
const ttlMs = 3_600_000;

let dev;
const sent = new Set();

/**
 * The sizes to try, each half of the one before. One shape keeps its texts at full length for as long as it can, and
 * the other its lists.
 */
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

const run = (...args) => wakeline([...args, '--nats', dev.natsUrl]).result();

beforeAll(async () => {
  dev = await startDev();
  await dev.api.send('POST', `/v1/settings/${pool}/change`, '{"provider": "echo", "takesImages": true}');
});

describe.each(['long', 'wide'])('with %s input', (shape) => {
  // Objects already have a property of each of these names.
  const id = shape === 'long' ? 'constructor' : 'valueOf';
  const commands = (kind, otherId) => commandsOf(kind, otherId, shape);

  it.each(SAMPLES.filter(({ sendAwkwardly }) => sendAwkwardly))(
    'accepts it for the kind $kind, whose view keeps up and whose queries all answer',
    async ({ kind, sendAwkwardly }) => {
      const text = (length) => awkward.text(length);
      await sendAwkwardly({ send: commands(kind, id), other: commands, id, text, pool, ttlMs });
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

it('has sent it to every command that stores free text', () => {
  const takesText = ({ input }) =>
    JSON.stringify(new Awkward(new Random(SEED)).input(input, { entries: 0, chars: 0 }, without('lease'))).includes(
      '"x',
    );
  const all = KINDS.flatMap(({ name, commands }) =>
    Object.entries(commands).flatMap(([verb, command]) => (takesText(command) ? `${name}.${verb}` : [])),
  );
  const excused = SAMPLES.flatMap(({ kind, notSentAwkwardly = [] }) =>
    notSentAwkwardly.map((verb) => `${kind}.${verb}`),
  );
  expect(all.filter((name) => !sent.has(name)).sort()).toEqual(excused.sort());
});

const backup = tempDir();

it('verifies and backs up the log that holds it', async () => {
  expect([await run('verify'), await run('backup', backup)]).toMatchObject([{ code: 0 }, { code: 0 }]);
});

it('restores that backup', async () => {
  await dev.child.kill('SIGKILL');
  // The restored views are in the embedded database, so both kinds of database take the input.
  dev = await startDev({ args: ['--restore', backup], data: await dataWithEmptyViews(), env: {} });
  expect((await dev.api.get('/health/ready')).status).toBe(200);
});

it('verifies the restored log', async () => {
  expect(await run('verify')).toMatchObject({ code: 0 });
  for (const { name } of VIEWS)
    expect((await dev.api.get(`/v1/views/${name}`)).body).toMatchObject({ stall: null, quarantinedCount: 0 });
});
