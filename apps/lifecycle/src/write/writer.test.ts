import { jest } from '@jest/globals';
import { requestOf, TestKernel } from '@testing/kernel';
import { emit, emitAll } from '@wakeline/domain';

let kernel, other;
const PROFILE = { name: 'a', version: '1' };
const moved = (from, to) => ({ name: 'transitioned', data: { from, to, trigger: 'report' } });
const move = (replica, to, commandId) => replica.send('agent', 'a', 'transition', { to }, { commandId });
const revisions = async () => (await kernel.history('agent', 'a')).map(({ revision }) => revision);

function decideAs(decide, commandId) {
  const request = requestOf('agent', 'a', 'transition', { to: 'running' }, { commandId });
  return kernel.commands.execute({ ...request, command: { ...request.command, decide } });
}

/** The next append gets no answer. It is stored at once, later, or never. */
function loseAnswer(storeAfterMs) {
  const { events } = kernel.storage;
  const append = events.append.bind(events);
  jest.spyOn(events, 'append').mockImplementationOnce(async (...call) => {
    if (storeAfterMs === 0) await append(...call);
    else if (storeAfterMs) setTimeout(() => append(...call), storeAfterMs);
    return 'unclear';
  });
}

beforeEach(async () => {
  jest.useFakeTimers({ advanceTimers: 1 });
  kernel = new TestKernel();
  other = new TestKernel(kernel.storage);
  await kernel.send('agent', 'a', 'register', PROFILE);
});
afterEach(() => jest.useRealTimers());

describe('a decision with several events', () => {
  const startAndRun = () => emitAll([moved('unknown', 'starting'), moved('starting', 'running')]);

  it('stores them in one append, as one chain with one correlation', async () => {
    const append = jest.spyOn(kernel.storage.events, 'append');
    const reply = await decideAs(startAndRun);
    const [, first, second] = await kernel.history('agent', 'a');
    expect(append).toHaveBeenCalledTimes(1);
    expect(reply).toMatchObject({ position: 3, revision: 3, event: { id: second.id }, entity: { state: 'running' } });
    expect([first.correlationid, second.correlationid, second.commandid]).toEqual([
      first.id,
      first.id,
      first.commandid,
    ]);
    expect(await other.get('agent', 'a')).toMatchObject({ state: 'running' });
  });

  it('is answered the same way when its command is sent again', async () => {
    const first = await decideAs(startAndRun, 'key');
    expect(await decideAs(startAndRun, 'key')).toMatchObject({ position: 3, event: { id: first.event.id } });
    expect(await revisions()).toEqual([1, 2, 3]);
  });

  it('stores none if one of them is invalid', async () => {
    await expect(decideAs(() => emitAll([moved('unknown', 'starting'), moved('starting', 7)]))).rejects.toThrow('to');
    expect(await revisions()).toEqual([1]);
  });

  it('stores none if they are more than an append may have', async () => {
    await expect(decideAs(() => emitAll(Array(17).fill(moved('unknown', 'unknown'))))).rejects.toThrow('at most 16');
    expect(await revisions()).toEqual([1]);
  });
});

it('stores no event that would quarantine its entity', async () => {
  const [{ data }] = await kernel.history('agent', 'a');
  await expect(decideAs(() => emit({ name: 'registered', data }))).rejects.toThrow('The opening event comes first');
});

it('decides again after another replica has changed the entity', async () => {
  await move(other, 'starting');
  await expect(move(kernel, 'starting')).rejects.toMatchObject({ reason: 'invalid_transition' });
  expect(await revisions()).toEqual([1, 2]);
});

it('confirms a refusal that it reached on its cache', async () => {
  await move(other, 'starting');
  await expect(move(kernel, 'running')).resolves.toMatchObject({ revision: 3 });
});

it('refuses a key that was used for another command', async () => {
  await move(kernel, 'starting', 'key');
  await expect(move(other, 'running', 'key')).rejects.toMatchObject({ reason: 'idempotency_key_reused' });
});

it.each([
  ['was stored', 0],
  ['was not stored', undefined],
  ['is stored while the writer tries again', 1],
])('stores a command once if its append had no answer and %s', async (_, storeAfterMs) => {
  loseAnswer(storeAfterMs);
  await expect(move(kernel, 'starting')).resolves.toMatchObject({ position: 2, event: { revision: 2 } });
  await jest.advanceTimersByTimeAsync(10);
  expect(await revisions()).toEqual([1, 2]);
});

it('does not refuse a command whose unanswered append may yet be stored', async () => {
  loseAnswer(1000);
  const decide = jest.fn(() => ({ outcome: 'refuse', code: 'conflict', reason: 'changed', detail: 'A fact changed' }));
  decide.mockReturnValueOnce(emit(moved('unknown', 'starting')));
  const reply = decideAs(decide);
  await jest.advanceTimersByTimeAsync(1200);
  await expect(reply).resolves.toMatchObject({ revision: 2 });
});

it('appends nothing for a command whose caller may have given up', async () => {
  const late = { ...requestOf('agent', 'a', 'transition', { to: 'starting' }), delayMs: 6000 };
  await expect(kernel.commands.execute(late)).rejects.toMatchObject({ code: 'unavailable' });
  expect(await revisions()).toEqual([1]);
});
