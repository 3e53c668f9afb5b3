import { defer, initPostgres, LocalNats, openLog, POSTGRES_READY, serve, serveAll, until, wakeline } from '@testing';
import { KINDS } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';

const TTL_MS = 2000;
/**
 * The TTL, the time to notice that the views are down, and room for a busy machine. A request to a view times out
 * later.
 */
const EXPIRY_MS = TTL_MS + 6500;
const BLUEPRINT = { id: 'one', goal: 'Wait', steps: [{ id: 'only', skill: 'wait' }] };
let postgres, database, env, services, client, log, second, living, earlier, untilRestart;

/** Creates an entity of each kind that has leases, and takes its lease. */
const GRANTS = {
  async agent(id) {
    await client.agents.register(id, { name: id, version: '1' });
    return client.agents.attach(id, { ttlMs: TTL_MS });
  },
  async board(id) {
    await client.boards.create(id);
    return client.boards.claim(id, { worker: 'w', ttlMs: TTL_MS });
  },
  call(id) {
    const demand = { estimatedInputTokens: 1, maxInputTokens: 1 };
    return client.calls.open(id, {
      for: { owner: 'ada' },
      provider: 'p',
      model: 'm',
      operation: 'chat',
      demand,
      ttlMs: TTL_MS,
    });
  },
  async conversation(id) {
    await client.conversations.create(id, {});
    await client.conversations.send(id, { text: 'Hello' });
    return client.conversations.claim(id, { worker: 'w', agent: 'a', ttlMs: TTL_MS });
  },
  async run(id) {
    await client.runs.start(id, { blueprint: 'one' });
    return client.runs.claim(id, { worker: 'w', ttlMs: TTL_MS });
  },
};

/** A holder that sends heartbeats until it dies. */
async function hold(kind, id) {
  const { event } = await GRANTS[kind](id);
  const { plural } = KINDS.find(({ name }) => name === kind);
  const beat = () => client[plural].heartbeat(id, { lease: event.id }).catch(() => undefined);
  const timer = setInterval(beat, TTL_MS / 5);
  const die = () => clearInterval(timer);
  defer(die);
  return { kind, id, die };
}

const holdEachKind = (id) => Promise.all(Object.keys(GRANTS).map((kind) => hold(kind, id)));

async function isExpired({ kind, id }) {
  const { body } = await log.last(`wakeline.log.${kind}.${id}`);
  return JSON.parse(Buffer.from(body)).data.trigger === 'lease_expired';
}

async function expiredOf(holders) {
  const expired = await Promise.all(holders.map(isExpired));
  return holders.filter((_, index) => expired[index]);
}

async function killAndExpectExpiry(holders, timeoutMs = EXPIRY_MS) {
  for (const { die } of holders) die();
  await until(async () => (await expiredOf(holders)).length === holders.length, timeoutMs).catch(() => undefined);
  expect(await expiredOf(holders)).toEqual(holders);
}

beforeAll(async () => {
  const nats = await LocalNats.start();
  database = await initPostgres({ fsync: false });
  postgres = database.start();
  await postgres.prints(POSTGRES_READY);
  env = { WAKELINE_NATS_URL: nats.url, WAKELINE_DATABASE_URL: database.url };
  services = await serveAll(env);
  second = await serve('lifecycle', env);
  client = new Client({ url: services.gateway.url });
  log = await openLog(nats.url);
  defer(() => client.close());
  await client.blueprints.publish('one', { definition: BLUEPRINT });
  const program = [process.execPath, '-e', 'setInterval(() => {}, 1000)'];
  const holder = wakeline([
    'exec',
    '--url',
    services.gateway.url,
    '--id',
    'program',
    '--ttl-ms',
    2 * TTL_MS,
    '--',
    ...program,
  ]);
  defer(() => holder.kill('SIGTERM'));
  await services.gateway.api.reaches('program', 'running');
  living = [...(await holdEachKind('living')), { kind: 'agent', id: 'program' }];
  earlier = await holdEachKind('earlier');
  untilRestart = await holdEachKind('until-restart');
});

afterEach(async () => expect(await expiredOf(living)).toEqual([]));

it('tests lease expiry for every kind that has leases', () => {
  const leasedKinds = KINDS.filter(({ commands }) => 'heartbeat' in commands);
  expect(leasedKinds.map(({ name }) => name).sort()).toEqual(Object.keys(GRANTS));
});

it('expires leases while the services of the views hang', async () => {
  const hung = [services.registry, services.persistence];
  for (const { child } of hung) child.process.kill('SIGSTOP');
  try {
    await killAndExpectExpiry(await holdEachKind('unseen'));
  } finally {
    for (const { child } of hung) child.process.kill('SIGCONT');
  }
});

describe('while Postgres is down', () => {
  beforeAll(async () => {
    const minPosition = await log.end();
    await until(() => Promise.all([client.agents.list({ minPosition }), client.conversations.list({ minPosition })]));
    await postgres.kill('SIGQUIT');
  });

  it('expires the leases from before the outage', () => killAndExpectExpiry(earlier));

  it('expires new leases whose holders never send a heartbeat', async () => {
    const kinds = Object.keys(GRANTS);
    await Promise.all(kinds.map((kind) => GRANTS[kind]('mute')));
    await killAndExpectExpiry(kinds.map((kind) => ({ kind, id: 'mute', die: () => undefined })));
  });

  it('expires the leases that a replica granted before it was killed', async () => {
    const holders = await holdEachKind('orphan');
    await second.child.kill('SIGKILL');
    // The loss of a replica restarts every TTL, once the replica has been silent for 2 s.
    await killAndExpectExpiry(holders, EXPIRY_MS + 2000);
  });

  it('expires, after a restart of lifecycle, the leases of holders that died while it was down', async () => {
    await services.lifecycle.child.kill('SIGKILL');
    for (const { die } of untilRestart) die();
    services.lifecycle = await serve('lifecycle', env);
    await killAndExpectExpiry(untilRestart);
  });
});

it('expires a lease whose view answers, but has stalled before the grant', async () => {
  await database.start().prints(POSTGRES_READY);
  const readiness = async () => (await services.registry.api.get('/health/ready')).status;
  await until(async () => (await readiness()) === 200);
  const { value: first } = await log.walk('wakeline.log.agent.living', 0).next();
  const event = JSON.parse(Buffer.from(first.body));
  const ofLaterRelease = { ...event, source: '/agents/future', type: 'wakeline.agent.teleported.v1' };
  await log.append('wakeline.log.agent.future', [Buffer.from(JSON.stringify(ofLaterRelease))], 0);
  await until(async () => (await readiness()) === 503);
  await killAndExpectExpiry([await hold('agent', 'after-the-stall')]);
});
