import { jest } from '@jest/globals';
import { TestKernel } from '@testing/kernel';
import { budget } from '@wakeline/domain';
import { memoryStorage } from '@wakeline/log';

const MINUTE = 60_000;
/** Long enough for several sweeps. */
const A_WHILE = 10_000;
const ERASED = ['deleted', 'erased'];

let storage, kernel, replicas, archived;
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);
const setRule = (kind, terms) => kernel.send('retention', kind, 'set', { keep: '1m', ...terms });
const namesIn = async (kind, id) => (await kernel.history(kind, id)).map(({ type }) => type.split('.')[2]);
const reasonOf = (sending) =>
  sending.then(
    () => 'accepted',
    ({ reason, code }) => reason ?? code,
  );

const archive = {
  writeSegment: async (_, entries) => void archived.push(...entries),
  writeBlob: async () => undefined,
};

function startReplica(overrides = { archive }) {
  const replica = new TestKernel(storage, overrides);
  replicas.push(replica);
  replica.start();
  return replica;
}

async function restart(overrides) {
  await Promise.all(replicas.splice(0).map((replica) => replica.stop()));
  kernel = startReplica(overrides);
}

async function claimRun(id) {
  await kernel.send('run', id, 'start', { workflow: 'job' });
  return (await kernel.send('run', id, 'claim', { worker: 'w', ttlMs: 3_600_000, workflows: ['job'] })).lease;
}

async function finishRun(id) {
  await kernel.send('run', id, 'finish', { lease: await claimRun(id), output: '"secret"' });
}

async function retireAgent(id) {
  await kernel.send('agent', id, 'register', { name: id, version: '1' });
  await kernel.send('agent', id, 'retire');
}

function openCall(id) {
  const tariff = { rates: { input: 1e9, output: 1e10 } };
  const demand = { estimatedInputTokens: 250, maxInputTokens: 1000, outputLimit: 100 };
  const request = { provider: 'p', model: 'm', operation: 'chat', tariff, demand };
  return kernel.send('call', id, 'open', { for: { owner: 'ada', agent: 'scout' }, ...request });
}

beforeEach(() => {
  jest.useFakeTimers({ now: Date.parse('2027-01-01T00:00:00Z') });
  [storage, replicas, archived] = [memoryStorage(), [], []];
  kernel = startReplica();
});
afterEach(async () => {
  await Promise.all(replicas.map((replica) => replica.stop()));
  jest.useRealTimers();
});

describe('a rule', () => {
  it('erases nothing while there is none, or once it is removed', async () => {
    await finishRun('r');
    await pass(10 * MINUTE);
    await setRule('run', { keep: '11m' });
    await kernel.send('retention', 'run', 'delete');
    await pass(10 * MINUTE);
    expect(await namesIn('run', 'r')).toEqual(['initialized', 'claimed', 'terminated']);
  });

  it('counts from the end of the work, and leaves other kinds and unfinished work', async () => {
    await setRule('run');
    await retireAgent('old');
    await claimRun('running');
    const lease = await claimRun('long');
    await pass(5 * MINUTE);
    await kernel.send('run', 'long', 'finish', { lease });

    await pass(MINUTE - 1000);
    expect(await namesIn('run', 'long')).toContain('terminated');
    await pass(A_WHILE);
    expect(await namesIn('run', 'long')).toEqual(ERASED);
    expect(await namesIn('run', 'running')).toEqual(['initialized', 'claimed']);
    expect(await namesIn('agent', 'old')).toEqual(['registered', 'retired']);
  });

  it('erases a backlog of several batches once, with three replicas', async () => {
    const ids = Array.from({ length: 600 }, (_, index) => `r${index}`);
    for (const id of ids) await finishRun(id);
    await pass(2 * MINUTE);
    startReplica();
    startReplica();
    await setRule('run');
    await pass(A_WHILE);
    for (const id of ids) expect(await namesIn('run', id)).toEqual(ERASED);
  });

  it.each([
    ['overwrites a conversation', 'conversation', {}, true],
    ['purges a conversation if told to', 'conversation', { overwrite: false }, false],
    ['purges a run', 'run', {}, false],
    ['overwrites a run if told to', 'run', { overwrite: true }, true],
  ])('%s', async (_, kind, terms, isOverwritten) => {
    const [erase, purge] = [jest.spyOn(storage.events, 'erase'), jest.spyOn(storage.events, 'purge')];
    await (kind === 'run' ? finishRun('x') : kernel.send('conversation', 'x', 'create'));
    await setRule(kind, terms);
    await pass(MINUTE + A_WHILE);
    expect(await namesIn(kind, 'x')).toEqual(ERASED);
    expect([erase.mock.calls.length > 0, purge.mock.calls.length > 0]).toEqual([isOverwritten, !isOverwritten]);
  });

  it("leaves a user's own delete to be overwritten, even a user who is called retention", async () => {
    const purge = jest.spyOn(storage.events, 'purge');
    await setRule('run');
    await finishRun('r');
    await kernel.send('run', 'r', 'delete', {}, { authtype: 'api_key', authid: 'retention' });
    await pass(A_WHILE);
    expect([await namesIn('run', 'r'), purge.mock.calls]).toEqual([ERASED, []]);
  });

  it('has its erasure finished by the next replica, after a crash behind the tombstone', async () => {
    const purge = jest.spyOn(storage.events, 'purge').mockRejectedValue(new Error('the log is away'));
    await finishRun('r');
    await setRule('run');
    await pass(MINUTE + A_WHILE);
    expect(await namesIn('run', 'r')).toEqual(['initialized', 'claimed', 'terminated', 'deleted']);

    await restart();
    purge.mockRestore();
    await pass(MINUTE);
    expect(await namesIn('run', 'r')).toEqual(ERASED);
  });

  it('spares an agent that came back through another replica', async () => {
    await retireAgent('a');
    await pass(2 * MINUTE);
    const other = new TestKernel(storage);
    await other.send('agent', 'a', 'register', { name: 'a', version: '1' });

    // This replica's view and cache both still have the agent as retired.
    const staleViews = { listFinished: async () => ({ items: [{ id: 'a', finishedMs: 0 }] }) };
    Object.assign(kernel.retention.environment.views, staleViews);
    await setRule('agent');
    await pass(A_WHILE);
    expect(await namesIn('agent', 'a')).toEqual(['registered', 'retired', 'reregistered']);
  });

  it('erases a run that ended on another replica, though this one has it cached as running', async () => {
    const lease = await claimRun('r');
    await new TestKernel(storage).send('run', 'r', 'finish', { lease });
    await setRule('run');
    await pass(MINUTE + A_WHILE);
    expect(await namesIn('run', 'r')).toEqual(ERASED);
  });

  it('keeps the choices that a change leaves out, until it is removed', async () => {
    await setRule('run', { archive: true, overwrite: true });
    expect((await setRule('run', { keep: '2m' })).entity).toMatchObject({ keep: '2m', archive: true, overwrite: true });
    await kernel.send('retention', 'run', 'delete');
    expect((await setRule('run')).entity).toMatchObject({ archive: false, overwrite: false });
  });

  it("keeps a blueprint's agent, which its next run needs", async () => {
    await kernel.send('agent', 'a', 'register', { name: 'blueprint-runner', version: '1' });
    await kernel.send('agent', 'a', 'retire');
    await setRule('agent');
    await pass(MINUTE + A_WHILE);
    expect(await reasonOf(kernel.send('agent', 'a', 'delete'))).toBe('not_finished');
    expect(await namesIn('agent', 'a')).toEqual(['registered', 'retired']);
  });

  it("keeps a conversation's agent for as long as the conversation", async () => {
    await kernel.send('conversation', 'c', 'create');
    await kernel.send('agent', 'conversation-c', 'register', { name: 'conversation', version: '1' });
    await kernel.send('agent', 'conversation-c', 'retire');
    await setRule('agent', { archive: true });
    await pass(5 * MINUTE);
    expect([await namesIn('agent', 'conversation-c'), archived]).toEqual([['registered', 'retired'], []]);

    await kernel.send('conversation', 'c', 'delete');
    await pass(61 * MINUTE);
    const [tombstone] = await kernel.history('agent', 'conversation-c');
    expect(tombstone.data).toEqual({ conversation: 'c', owner: 'ops' });
  });

  it('counts an imported conversation from its import, and spares one that waits for a reply', async () => {
    const record = { createdAt: '2020-01-01T00:00:00Z', fingerprint: 'f', total: 1 };
    await kernel.send('conversation', 'old', 'import', { ...record, messages: [{ role: 'user', text: 'Hi' }] });
    await kernel.send('conversation', 'waiting', 'create');
    await kernel.send('conversation', 'waiting', 'send', { text: 'Hello' });
    await setRule('conversation');
    await pass(A_WHILE);
    expect(await namesIn('conversation', 'old')).not.toContain('deleted');
    await pass(MINUTE);
    expect(await namesIn('conversation', 'old')).toEqual(ERASED);
    expect(await namesIn('conversation', 'waiting')).not.toContain('deleted');
  });

  it.each([
    ['board', {}, 'unknown_kind'],
    ['run', { archive: true }, 'no_archive'],
  ])('is refused for %s with %j', async (kind, terms, reason) => {
    await restart({});
    expect(await reasonOf(setRule(kind, terms))).toBe(reason);
  });
});

describe('a rule that archives', () => {
  it('copies the history that the tombstone continues', async () => {
    await finishRun('r');
    const history = await kernel.history('run', 'r');
    await setRule('run', { archive: true });
    await pass(MINUTE + A_WHILE);
    expect(archived.map(({ body }) => JSON.parse(body))).toEqual(history);
    expect(await namesIn('run', 'r')).toEqual(ERASED);
  });

  it.each([
    [
      'its folder refuses the write',
      { archive: { writeSegment: () => Promise.reject(new Error('no room')) } },
      'no room',
    ],
    ['lifecycle has lost its folder', {}, 'WAKELINE_ARCHIVE_DIR'],
  ])('erases nothing while %s, says why, and goes on afterwards', async (_, broken, cause) => {
    await finishRun('r');
    await setRule('run', { archive: true });
    await restart(broken);
    await pass(5 * MINUTE);
    expect(await namesIn('run', 'r')).not.toContain('deleted');
    expect(kernel.retention.failures.get('run')).toContain(cause);

    await restart();
    await pass(A_WHILE);
    expect([await namesIn('run', 'r'), archived.length]).toEqual([ERASED, 3]);
  });

  it('keeps an entity that changes while it is being copied', async () => {
    await retireAgent('a');
    await setRule('agent', { archive: true });
    async function comeBackAndRetire() {
      await kernel.send('agent', 'a', 'register', { name: 'a', version: '1' });
      await kernel.send('agent', 'a', 'retire');
    }
    await restart({ archive: { writeSegment: comeBackAndRetire } });
    await pass(MINUTE + A_WHILE);
    expect(await namesIn('agent', 'a')).toEqual(['registered', 'retired', 'reregistered', 'retired']);
  });
});

describe('a delete', () => {
  it('is refused for work that has not finished', async () => {
    await claimRun('x');
    await kernel.send('agent', 'x', 'register', { name: 'x', version: '1' });
    await openCall('x');
    for (const kind of ['run', 'agent', 'call'])
      expect(await reasonOf(kernel.send(kind, 'x', 'delete'))).toBe('not_finished');
  });

  it('waits until a child has reported, so that its parent goes on', async () => {
    const lease = await claimRun('parent');
    const { entity } = await kernel.send('run', 'parent', 'wait', {
      lease,
      sequence: 1,
      step: 's',
      kind: 'child',
      workflow: 'job',
    });
    const [{ child }] = entity.waits;
    const append = storage.events.append.bind(storage.events);
    const parentIsAway = jest
      .spyOn(storage.events, 'append')
      .mockImplementation((subject, ...rest) =>
        subject.endsWith('.parent') ? Promise.reject(new Error('away')) : append(subject, ...rest),
      );
    await kernel.send('run', child, 'cancel');
    expect(await reasonOf(kernel.send('run', child, 'delete'))).toBe('not_finished');

    parentIsAway.mockRestore();
    await pass(MINUTE);
    expect(await reasonOf(kernel.send('run', child, 'delete'))).toBe('accepted');
    expect((await kernel.get('run', 'parent')).waits).toEqual([]);
  });

  it('leaves an id that nothing can take again, on any replica', async () => {
    await finishRun('x');
    await retireAgent('x');
    await openCall('x');
    await kernel.send('call', 'x', 'close', { outcome: 'failed' });
    for (const kind of ['run', 'agent', 'call']) await kernel.send(kind, 'x', 'delete');
    await pass(A_WHILE);

    await restart();
    for (const create of [claimRun, retireAgent, openCall]) expect(await reasonOf(create('x'))).toBe('deleted');
    expect(await reasonOf(kernel.send('run', 'again', 'start', { from: 'x' }))).toBe('unknown_run');
  });

  it("of calls changes no budget's sums, nor what a new budget starts from", async () => {
    const setBudget = (id) => kernel.send('budget', id, 'set', { usd: 1, per: 'total' });
    const spentOf = async (id) => (await budget.queries.get.answer({ id }, kernel.reader, Date.now())).spentUsd;
    await setBudget('early');
    const usage = { inputTokens: 100, outputTokens: 10 };
    for (const [id, estimated] of [['counted'], ['estimated', true]]) {
      await openCall(id);
      await kernel.send('call', id, 'close', { outcome: 'succeeded', usage, estimated });
    }
    const spent = await spentOf('early');

    await setRule('call');
    await pass(MINUTE + A_WHILE);
    await restart();
    await setBudget('late');
    expect([await namesIn('call', 'counted'), await namesIn('call', 'estimated')]).toEqual([ERASED, ERASED]);
    expect([spent, await spentOf('early'), await spentOf('late')]).toEqual([0.0022, 0.0022, 0.0022]);
  });

  it('of a call waits until its budget has charged it', async () => {
    await kernel.send('budget', 'b', 'set', { usd: 1, per: 'total' });
    await openCall('c');
    const append = storage.events.append.bind(storage.events);
    const accountIsAway = jest
      .spyOn(storage.events, 'append')
      .mockImplementation((subject, ...rest) =>
        subject.includes('.account.') ? Promise.reject(new Error('away')) : append(subject, ...rest),
      );
    await kernel.send('call', 'c', 'close', { outcome: 'failed' }).catch(() => undefined);
    expect(await reasonOf(kernel.send('call', 'c', 'delete'))).toBe('not_finished');

    accountIsAway.mockRestore();
    await pass(MINUTE);
    expect(await reasonOf(kernel.send('call', 'c', 'delete'))).toBe('accepted');
  });
});
