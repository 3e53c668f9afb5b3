import { Api, freePort, LocalNats, newDatabase, serve, tempDir, until, wakeline } from '@testing';
import '@testing/tidy';
import { Link } from '../faults/link.js';

const portOf = (url) => Number(new URL(url).port);
const messagesOf = (child) => child.stdout.match(/(?<="msg":")[^"]+/g);

let nats, env;
beforeAll(async () => {
  nats = await LocalNats.start();
  env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: await newDatabase(), WAKELINE_ACCESS: 'open' };
});

it('logs what it waits for while NATS and Postgres accept connections and never answer', async () => {
  const database = new URL(env.WAKELINE_DATABASE_URL);
  const toNats = await Link.to(portOf(nats.url));
  const toPostgres = await Link.to(portOf(database));
  database.port = toPostgres.port;
  toNats.cut();
  toPostgres.cut();
  const registry = wakeline(['serve', 'registry', '--port', 0], {
    ...env,
    WAKELINE_NATS_URL: `nats://127.0.0.1:${toNats.port}`,
    WAKELINE_DATABASE_URL: database.href,
  });
  await registry.prints(/waiting for NATS at 127/);
  expect(messagesOf(registry).slice(0, 2)).toEqual(['loading code', 'connecting to NATS']);

  toNats.mend('deliver');
  await registry.prints(/"waitsFor":"agents view: it is connecting to the database/);
  await registry.prints(/"waitsFor":"agents view: [^"]*timeout/);
  toPostgres.mend('deliver');
  await registry.prints(/"msg":"ready"/);
  expect(await registry.kill('SIGTERM')).toBe(0);
});

it.each([
  ['lifecycle', 'SUB wakeline.v1.query.'],
  ['registry', 'SUB wakeline.v1.query.agent'],
  ['persistence', 'SUB wakeline.v1.query.event'],
  ['gateway', 'PUB $JS.API.STREAM'],
])('starts the %s although NATS drops it as it sends "%s"', async (service, moment) => {
  const link = await Link.to(portOf(nats.url));
  let wasDropped = false;
  link.tamper = (bytes) => {
    if (wasDropped || !bytes.includes(moment)) return;
    wasDropped = true;
    link.mend('drop');
  };
  const { child } = await serve(service, { ...env, WAKELINE_NATS_URL: `nats://127.0.0.1:${link.port}` });
  expect(wasDropped).toBe(true);
  expect(await child.kill('SIGTERM')).toBe(0);
});

it('has a worker that says what it waits for, and is ready once lifecycle comes', async () => {
  const port = await freePort();
  const worker = wakeline(['serve', 'worker', '--port', port], env);
  await worker.prints(/"waitsFor":"worker: /);
  await serve('lifecycle', env);
  await worker.prints(/"msg":"ready"/);
  await until(async () => (await new Api(`http://127.0.0.1:${port}`).get('/health/ready')).status === 200);
});

describe('--wait-ms', () => {
  it('makes restore wait for NATS, and backup for NATS and then for the log', async () => {
    const late = await LocalNats.start();
    await late.down();
    const flags = ['--nats', late.url, '--wait-ms', 120_000];
    const backup = wakeline(['backup', tempDir(), ...flags]);
    await backup.prints(/waiting for NATS at/);
    await late.up();
    await backup.prints(/waiting for the log/);
    await backup.kill('SIGKILL');

    await late.down();
    const restore = wakeline(['restore', 'tests/e2e/backup-v1', ...flags]);
    await restore.prints(/waiting for NATS at/);
    await late.up();
    expect(await restore.result()).toMatchObject({ code: 0, stdout: expect.stringContaining('Restored the log') });

    await late.down();
    const second = wakeline(['backup', tempDir(), ...flags]);
    await second.prints(/waiting for NATS at/);
    await late.up();
    expect(await second.result()).toMatchObject({ code: 0, stdout: expect.stringContaining('Added') });
  });

  it('names the credentials if NATS refuses them', async () => {
    const guarded = await LocalNats.start({ authorization: { user: 'someone', password: 'right' } });
    const { stderr } = await wakeline(['backup', tempDir(), '--nats', guarded.url, '--wait-ms', 1]).result();
    expect(stderr).toContain('check WAKELINE_NATS_USER and WAKELINE_NATS_PASSWORD');
  });

  it('ends with the cause when the time is up', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    const { code, stderr } = await wakeline(['backup', tempDir(), '--nats', address, '--wait-ms', 1]).result();
    expect(code).toBe(1);
    expect(stderr).toContain(`Can't reach NATS at ${address}: connection refused`);
  });
});
