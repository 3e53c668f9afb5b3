import { awkwardText } from '@testing/arbitraries';
import { Given } from '@testing/given';
import { replayStored } from '@testing/stored';
import fc from 'fast-check';
import {
  blobBytes,
  blobText,
  conversation,
  feedback,
  messagesOf,
  persona,
  project,
  readChange,
  settings,
  titleFrom,
  turnsOf,
} from '../../index.js';

class Talk extends Given {
  constructor(...texts) {
    super(conversation, 'c');
    this.do('create');
    for (const text of texts) this.do('send', { text });
  }

  when(verb, input) {
    const budget = { settings: settings.summarize(settings.blank('default')), spentToday: 0, spentThisHour: 0 };
    this.facts = { personas: [], budget, ...this.facts };
    return super.when(verb, input);
  }

  /** The property sends commands in any order, so a refusal only changes nothing. */
  do(verb, input) {
    return this.when(verb, input).changes ? super.do(verb, input) : this;
  }

  get messages() {
    return this.events.flatMap((event) => messagesOf(readChange('conversation', event), event));
  }

  get turns() {
    return this.events.flatMap((event) => turnsOf(readChange('conversation', event), event));
  }

  claim(worker = 'w1') {
    return this.do('claim', { worker, agent: 'a' });
  }

  get lease() {
    return this.state.lease?.id ?? 'none';
  }
}

const claimBy = (worker) => ({ worker, agent: 'a' });

it('makes the same title of any first message, of at most 50 whole characters on one line, and keeps it', () => {
  const property = fc.property(
    fc.oneof(
      awkwardText(80),
      fc.string({ unit: 'grapheme', maxLength: 80 }).map((text) => `x${text}`),
    ),
    (text) => {
      const { title } = new Talk(text, 'second').state;
      expect(title).toBe(new Talk(text).state.title);
      expect(title.length).toBeLessThanOrEqual(50);
      expect(title).toMatch(/^x[^\p{Cs}\p{Cc}]*$/u);
    },
  );
  fc.assert(property);
  expect(titleFrom(`${'a'.repeat(45)}👩‍👩‍👧 and more`)).toBe(`${'a'.repeat(45)}…`);
  expect(titleFrom(`  ${'a'.repeat(50)}\n`)).toBe('a'.repeat(50));
});

it('numbers messages without a gap and ends each opened turn once, under any commands', () => {
  const steps = {
    send: (given) => given.do('send', { text: 'x' }),
    interrupt: (given) => given.do('send', { text: 'x', whenBusy: 'interrupt' }),
    claim: (given) => given.claim(),
    finish: (given) => given.do('finish', { lease: given.lease, outcome: 'completed', text: 'y' }),
    fail: (given) =>
      given.do('finish', {
        lease: given.lease,
        outcome: 'interrupted',
        text: 'y',
        error: { reason: 'LOAD_FAILED', message: 'z' },
      }),
    late: (given) => given.do('finish', { lease: 'e1', outcome: 'completed', text: 'late' }),
    abort: (given) => given.do('abort'),
    abortAll: (given) => given.do('abort', { all: true }),
    retry: (given) => given.do('retry'),
    release: (given) => given.do('release', { lease: given.lease }),
    expire: (given) => given.do('expire', { lease: given.lease }),
  };
  const property = fc.property(
    fc.array(fc.constantFrom(...Object.keys(steps)), { maxLength: 80, size: 'max' }),
    (names) => {
      const given = new Talk();
      let retries = 0;
      for (const name of names) {
        const before = given.state.revision;
        given.facts = { draft: given.state.lease ? { text: 'part' } : undefined };
        steps[name](given);
        if (name === 'retry') retries += given.state.revision - before;
      }
      const { messages, turns, state } = given;
      expect(messages.map(({ index }) => index)).toEqual([...Array(state.messageCount).keys()]);
      expect(turns.length + state.queue.length).toBe(messages.filter(({ role }) => role === 'user').length + retries);
      const completed = turns.filter(({ outcome }) => outcome === 'completed').map(({ turn }) => turn);
      expect(new Set(completed).size).toBe(completed.length);
      expect(messages.map(({ text }) => text)).not.toContain('late');
    },
  );
  fc.assert(property);
});

it('keeps a turn for the worker that has the agent, but only for 2 s, and not after an abort', () => {
  const given = new Talk('one').claim();
  given.facts = { agent: { id: 'a', state: 'running', lease: {} } };
  given.do('finish', { lease: given.lease, outcome: 'completed', text: 'y' }).do('send', { text: 'two' });
  given.ms = 1999;
  expect(given.when('claim', claimBy('w2')).reason).toBe('agent_elsewhere');
  given.ms = 2000;
  expect(given.when('claim', claimBy('w2')).changes[0].name).toBe('claimed');
  given.claim().do('send', { text: 'three', whenBusy: 'interrupt' });
  expect(given.when('claim', claimBy('w2')).changes[0].name).toBe('claimed');
});

it('gives no turn to a worker of another pool, to a second one, or to any while they are held', () => {
  const given = new Talk('one');
  expect(given.when('claim', { ...claimBy('w1'), pool: 'other' }).reason).toBe('other_pool');
  given.facts = { workersHeld: true };
  expect(given.when('claim', claimBy('w1')).reason).toBe('workers_held');
  given.facts = {};
  expect(given.claim().when('claim', claimBy('w2')).reason).toBe('no_work');
});

it('fails a turn whose third worker falls silent, and counts neither a restore nor a release', () => {
  const given = new Talk('one');
  given.claim().do('release', { lease: given.lease });
  given.claim().do('expire', { lease: given.lease, restore: { id: 'r', correlationId: 'r' } });
  for (const open of [1, 1, 0])
    expect(given.claim().do('expire', { lease: given.lease }).state.queue).toHaveLength(open);
  expect(given.messages.at(-1)).toMatchObject({ role: 'error', reason: 'COMMUNICATION_FAILED', turn: 0 });
});

it('takes a repeated finish as done, and refuses one that comes after an abort', () => {
  const given = new Talk('one', 'two').claim();
  const first = { lease: given.lease, outcome: 'completed', text: 'y' };
  expect(given.do('finish', first).when('finish', first).outcome).toBe('unchanged');
  const second = { ...first, lease: given.claim().lease };
  expect(given.do('abort').when('finish', second).reason).toBe('lease_lost');
});

it('aborts a named turn only while it is the first', () => {
  const given = new Talk('one', 'two');
  expect([0, 1].map((turn) => given.when('abort', { turn }).outcome)).toEqual(['emit', 'unchanged']);
});

it('bounds the queue, which an interrupt can still get through', () => {
  const given = new Talk(...Array(32).fill('x'));
  expect(given.when('send', { text: 'x' }).reason).toBe('queue_full');
  expect(given.do('send', { text: 'x', whenBusy: 'interrupt' }).state.queue).toMatchObject([{ turn: 32 }]);
});

it('keeps any text in a blob as it was', () => {
  fc.assert(
    fc.property(
      fc.constantFrom('', '\ufeff', '\ufffe'),
      awkwardText(20),
      (start, text) => blobText(blobBytes(start + text)) === start + text,
    ),
  );
});

it.each(
  [
    [
      conversation,
      { id: 'gone', state: 'deleted', messageCount: 0 },
      { title: 'Renamed', messageCount: 5, tokens: 7, archived: true },
    ],
    [settings, { id: 'default', provider: 'echo', contextTokens: 32_000 }],
    [
      persona,
      { state: 'deleted', name: '' },
      { name: 'Ada', attributes: { age: '36' }, backstory: expect.stringMatching('Ada') },
    ],
    [
      feedback,
      { state: 'deleted', opinions: [] },
      { state: 'done', title: 'The new checkout', opinions: [{ name: 'Ada' }] },
    ],
    [
      project,
      { state: 'deleted', stages: [] },
      { next: 'plan', stages: [{ state: 'completed', chars: 4 }, { state: 'draft' }] },
    ],
  ].map(([kind, last, beforeDelete]) => ({ kind, last, beforeDelete })),
)('reads a stored history of $kind.name', ({ kind, last, beforeDelete }) => {
  const { states } = replayStored(kind);
  expect(kind.summarize(states.at(-1))).toMatchObject(last);
  if (beforeDelete) expect(kind.summarize(states.at(-3))).toMatchObject(beforeDelete);
});

it('reads a stored retry of feedback', () => {
  expect(replayStored(feedback, 'retried.v1.jsonl').states.map((state) => feedback.summarize(state).state)).toEqual([
    'writing',
    'failed',
    'writing',
  ]);
});

it('reads stored tool calls and messages to other agents', () => {
  const summaries = replayStored(conversation, 'together.v1.jsonl').states.map(conversation.summarize);
  expect(summaries.find(({ state }) => state === 'asking').calls).toMatchObject([{ tool: 'write_file' }]);
  expect(summaries.at(-1)).toMatchObject({
    state: 'idle',
    messageCount: 7,
    permissions: ['write', 'message'],
    calls: [],
  });
});
