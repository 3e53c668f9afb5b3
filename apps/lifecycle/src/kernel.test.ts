import { jest } from '@jest/globals';
import { TestKernel } from '@testing/kernel';
import { sha256 } from '@wakeline/log';

let kernel, replicas;
const PROFILE = { name: 'a', version: '1' };
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);
const namesIn = async (kind, id) => (await kernel.history(kind, id)).map(({ type }) => type.split('.')[2]);

function startReplica(storage, overrides) {
  const replica = new TestKernel(storage, overrides);
  replicas.push(replica);
  replica.start();
  return replica;
}

beforeEach(() => {
  jest.useFakeTimers();
  replicas = [];
  kernel = startReplica();
});
afterEach(async () => {
  await Promise.all(replicas.map((replica) => replica.stop()));
  jest.useRealTimers();
});

describe('a lease', () => {
  let lease;
  beforeEach(async () => {
    await kernel.send('agent', 'a', 'register', PROFILE);
    ({ lease } = await kernel.send('agent', 'a', 'attach', { ttlMs: 3000 }));
  });

  it('lasts while heartbeats come, and ends one TTL after the last', async () => {
    for (let beats = 0; beats < 10; beats++) {
      await pass(2000);
      await kernel.send('agent', 'a', 'heartbeat', { lease });
    }
    await pass(2500);
    expect(await kernel.get('agent', 'a')).toMatchObject({ lease: { id: lease } });
    await pass(1500);
    expect(await kernel.get('agent', 'a')).toMatchObject({ lease: null, state: 'failed' });
  });

  it('ends once, however many replicas notice the silence', async () => {
    startReplica(kernel.storage);
    await pass(10_000);
    expect(await namesIn('agent', 'a')).toEqual(['registered', 'attached', 'transitioned']);
  });

  it('ends while the views are down', async () => {
    await kernel.stop();
    startReplica(kernel.storage, { views: { listWatched: () => Promise.reject(new Error('Postgres is down')) } });
    await pass(10_000);
    expect(await kernel.get('agent', 'a')).toMatchObject({ lease: null });
  });

  it('is void after a restore, before its holder can write', async () => {
    const restored = new TestKernel(kernel.storage, {
      lastRestore: async () => ({ id: 'r', correlationId: 'r', position: 9 }),
    });
    await expect(restored.send('agent', 'a', 'transition', { to: 'starting', lease })).rejects.toMatchObject({
      reason: 'lease_lost',
    });
    expect((await kernel.history('agent', 'a')).at(-1)).toMatchObject({
      causationid: 'r',
      data: { trigger: 'restored' },
    });
  });
});

it('fires a timer once, and not before it is due', async () => {
  startReplica(kernel.storage);
  await kernel.send('agent', 'a', 'register', PROFILE);
  await kernel.send('agent', 'a', 'start', { timeoutMs: 20_000 });
  await pass(19_999);
  expect(await kernel.get('agent', 'a')).toMatchObject({ order: { verb: 'start' }, revision: 2 });
  await pass(10_000);
  expect(await kernel.get('agent', 'a')).toMatchObject({ order: null, revision: 3 });
});

it('delivers what a replica stored in an outbox just before it died', async () => {
  for (const id of ['from', 'to']) await kernel.send('conversation', id, 'create');
  const { events } = kernel.storage;
  const append = events.append.bind(events);
  const dies = jest.spyOn(events, 'append').mockImplementationOnce(append).mockRejectedValue(new Error('It died'));
  await expect(
    new TestKernel(kernel.storage).send('conversation', 'from', 'tell', { to: 'to', text: 'Hi' }),
  ).rejects.toThrow('It died');
  dies.mockRestore();

  await pass(5000);
  expect(await namesIn('conversation', 'from')).toEqual(['created', 'told', 'delivered']);
  expect(await namesIn('conversation', 'to')).toEqual(['created', 'sent']);
});

it("ends a writing task that a command drops, even if the answer to that command's append is lost", async () => {
  await kernel.send('persona', 'ada', 'create', { name: 'Ada' });
  const { conversation } = await kernel.send('persona', 'ada', 'backstory');
  const { events } = kernel.storage;
  const append = events.append.bind(events);
  jest.spyOn(events, 'append').mockImplementationOnce((...call) => append(...call).then(() => 'unclear'));

  await kernel.send('persona', 'ada', 'change', { backstory: 'Her own words' });
  expect(await namesIn('conversation', conversation)).toEqual(['created', 'sent', 'ended', 'archived']);
});

it('decides nothing on facts about an entity that needs a newer release', async () => {
  await kernel.send('persona', 'ada', 'create', { name: 'Ada' });
  const { subject, body, position } = await kernel.storage.events.last();
  const newer = { ...JSON.parse(body), type: 'wakeline.persona.unheard.v1', revision: 2, prevhash: sha256(body) };
  await kernel.storage.events.append(subject, [Buffer.from(JSON.stringify(newer))], position);
  await expect(kernel.send('conversation', 'c', 'create', { persona: 'ada' })).rejects.toMatchObject({
    reason: 'newer_event',
  });
});

it('runs an erasure once, though it lasts for several sweeps', async () => {
  await kernel.send('memory', 'm', 'remember', { agent: 'a', text: 'A secret' });
  const scrub = jest
    .spyOn(kernel.storage, 'scrub')
    .mockImplementation(() => new Promise((done) => setTimeout(done, 1700)));
  await kernel.send('memory', 'm', 'forget');
  await pass(5000);
  expect(scrub).toHaveBeenCalledTimes(1);
});

it('finishes an erasure that failed, with the blobs and the dependents of its entity', async () => {
  await kernel.send('persona', 'ada', 'create', { name: 'Ada' });
  const { conversation } = await kernel.send('persona', 'ada', 'backstory');
  await kernel.send('conversation', conversation, 'send', { text: 'word '.repeat(100_000) });
  expect(kernel.storage.blobs.names()).toHaveLength(1);
  jest.spyOn(kernel.storage.events, 'erase').mockRejectedValueOnce(new Error('A node is away'));

  await kernel.send('persona', 'ada', 'delete');
  await pass(2000);
  expect(await namesIn('persona', 'ada')).toEqual(['deleted', 'erased']);
  expect(await namesIn('conversation', conversation)).toEqual(['deleted', 'erased']);
  expect(kernel.storage.blobs.names()).toEqual([]);
});
