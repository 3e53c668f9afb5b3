import { jest } from '@jest/globals';
import { requestOf, TestKernel } from '@testing/kernel';
import { emit, defineFact } from '@wakeline/domain';

let kernel, append;
const move = (to, commandId) => requestOf('agent', 'a', 'transition', { to }, { commandId });
const withCommand = (request, more) => ({ ...request, command: { ...request.command, ...more } });
const sizesOfAppends = () => append.mock.calls.map(([, bodies]) => bodies.length);
const sendAll = (requests) => Promise.allSettled(requests.map((request) => kernel.commands.execute(request)));

beforeEach(async () => {
  kernel = new TestKernel();
  await kernel.send('agent', 'a', 'register', { name: 'a', version: '1' }, { commandId: 'old' });
  append = jest.spyOn(kernel.storage.events, 'append');
});

it('decides each command on the state that the one before leaves, and chains their events', async () => {
  const replies = await sendAll(['starting', 'running', 'paused', 'running'].map((to) => move(to)));
  expect(sizesOfAppends()).toEqual([4]);
  expect(replies.map(({ value }) => [value.position, value.event.data.from, value.entity.state])).toEqual([
    [2, 'unknown', 'starting'],
    [3, 'starting', 'running'],
    [4, 'running', 'paused'],
    [5, 'paused', 'running'],
  ]);
  expect(await new TestKernel(kernel.storage).get('agent', 'a')).toMatchObject({ state: 'running', revision: 5 });
});

it('takes no more events than an entity can remember', async () => {
  const many = Array.from({ length: 99 }, (_, index) => move(index % 2 ? 'paused' : 'running'));
  await sendAll([move('starting'), ...many]);
  expect(Math.max(...sizesOfAppends())).toBe(16);
});

it.each([
  ['a refusal', () => move('starting')],
  ['a repeat of an earlier command', () => move('paused', 'old')],
  ['a repeat of a command in the batch', () => move('paused', 'first')],
  ['a command whose caller has given up', () => ({ ...move('paused'), delayMs: 6000 })],
  ['a decision that throws', () => withCommand(move('paused'), { decide: () => JSON.parse('') })],
  ['a command whose facts need its state', () => withCommand(move('paused'), { facts: { any: defineFact(() => 1) } })],
  [
    "a command whose facts can't be read",
    () =>
      withCommand(move('paused'), {
        facts: { any: defineFact(() => Promise.reject(new Error('away')), 'on-arrival') },
      }),
  ],
])('ends before %s, and lets nothing overtake it', async (_, third) => {
  await sendAll([move('starting', 'first'), move('running'), third(), move('stopping')]);
  expect(sizesOfAppends()[0]).toBe(2);
});

describe('for an entity that has an owner', () => {
  const rename = (title, authid) => requestOf('conversation', 'c', 'rename', { title }, { authid, role: 'operator' });
  beforeEach(async () => {
    await kernel.send('conversation', 'c', 'create', {}, { authid: 'ada' });
    append.mockClear();
  });

  it("takes the owner's commands, and leaves another caller's to its own check", async () => {
    const replies = await sendAll([rename('1', 'ada'), rename('2', 'ada'), rename('3', 'eve'), rename('4', 'ada')]);
    expect(sizesOfAppends()).toEqual([2, 1]);
    expect(replies[2].reason).toMatchObject({ code: 'forbidden' });
  });

  it('leaves a command that needs a blob to its own turn', async () => {
    const send = requestOf('conversation', 'c', 'send', { text: 'word '.repeat(90_000) }, { authid: 'ada' });
    const decide = (_, { text }) => emit({ name: 'sent', data: { index: 0, text } });
    const large = withCommand(send, { blobs: undefined, facts: {}, decide });
    await sendAll([rename('1', 'ada'), rename('2', 'ada'), large, rename('3', 'ada')]);
    expect(sizesOfAppends()[0]).toBe(2);
    expect(kernel.storage.blobs.names()).toHaveLength(1);
  });

  it('takes nothing after a tombstone', async () => {
    const remove = requestOf('conversation', 'c', 'delete', {}, { authid: 'ada' });
    const replies = await sendAll([rename('1', 'ada'), remove, rename('2', 'ada'), rename('3', 'ada')]);
    expect(sizesOfAppends()[0]).toBe(2);
    expect(replies.slice(2).map(({ reason }) => reason.code)).toEqual(['not_found', 'not_found']);
  });
});
