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

/**
 * A conversation to which these messages have been sent. `do` runs a command and stores its events, while `when` only
 * returns the decision.
 */
class GivenConversation extends Given {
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

  /** A property test sends commands in any order, so a refusal is ignored here, instead of failing the test. */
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

const claimInput = (worker) => ({ worker, agent: 'a' });

it('derives a one-line title of at most 50 whole characters from any first message, and keeps that title', () => {
  const anyGraphemes = fc.string({ unit: 'grapheme', maxLength: 80 }).map((text) => `x${text}`);
  const property = fc.property(fc.oneof(awkwardText(80), anyGraphemes), (text) => {
    const { title } = new GivenConversation(text, 'second').state;
    expect(title).toBe(new GivenConversation(text).state.title);
    expect(title.length).toBeLessThanOrEqual(50);
    expect(title).toMatch(/^x[^\p{Cs}\p{Cc}]*$/u);
  });
  fc.assert(property);
  expect(titleFrom(`${'a'.repeat(45)}👩‍👩‍👧 and more`)).toBe(`${'a'.repeat(45)}…`);
  expect(titleFrom(`  ${'a'.repeat(50)}\n`)).toBe('a'.repeat(50));
});

it('numbers messages without a gap and ends each opened turn once, after any sequence of commands', () => {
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
    finishLate: (given) => given.do('finish', { lease: 'e1', outcome: 'completed', text: 'late' }),
    abort: (given) => given.do('abort'),
    abortAll: (given) => given.do('abort', { all: true }),
    retry: (given) => given.do('retry'),
    release: (given) => given.do('release', { lease: given.lease }),
    expire: (given) => given.do('expire', { lease: given.lease }),
  };
  const anyStepNames = fc.array(fc.constantFrom(...Object.keys(steps)), { maxLength: 80, size: 'max' });
  const property = fc.property(anyStepNames, (names) => {
    const given = new GivenConversation();
    let retries = 0;
    for (const name of names) {
      const revisionBefore = given.state.revision;
      given.facts = { draft: given.state.lease ? { text: 'part' } : undefined };
      steps[name](given);
      if (name === 'retry') retries += given.state.revision - revisionBefore;
    }

    const { messages, turns, state } = given;
    const userMessageCount = messages.filter(({ role }) => role === 'user').length;
    expect(messages.map(({ index }) => index)).toEqual([...Array(state.messageCount).keys()]);
    expect(turns.length + state.queue.length).toBe(userMessageCount + retries);
    const completed = turns.filter(({ outcome }) => outcome === 'completed').map(({ turn }) => turn);
    expect(new Set(completed).size).toBe(completed.length);
    expect(messages.map(({ text }) => text)).not.toContain('late');
  });
  fc.assert(property);
});

it('reserves a turn for the worker that has the agent, but only for 2 s, and not after an abort', () => {
  const given = new GivenConversation('one').claim();
  given.facts = { agent: { id: 'a', state: 'running', lease: {} } };
  given.do('finish', { lease: given.lease, outcome: 'completed', text: 'y' }).do('send', { text: 'two' });
  given.ms = 1999;
  expect(given.when('claim', claimInput('w2')).reason).toBe('agent_elsewhere');
  given.ms = 2000;
  expect(given.when('claim', claimInput('w2')).changes[0].name).toBe('claimed');
  given.claim().do('send', { text: 'three', whenBusy: 'interrupt' });
  expect(given.when('claim', claimInput('w2')).changes[0].name).toBe('claimed');
});

it('gives no turn to a worker of another pool, to a second worker, or to any worker while workers are on hold', () => {
  const given = new GivenConversation('one');
  expect(given.when('claim', { ...claimInput('w1'), pool: 'other' }).reason).toBe('other_pool');
  given.facts = { workersHeld: true };
  expect(given.when('claim', claimInput('w1')).reason).toBe('workers_held');
  given.facts = {};
  expect(given.claim().when('claim', claimInput('w2')).reason).toBe('no_work');
});

it('fails a turn when its third lease expires, and counts neither a restore nor a release', () => {
  const given = new GivenConversation('one');
  given.claim().do('release', { lease: given.lease });
  given.claim().do('expire', { lease: given.lease, restore: { id: 'r', correlationId: 'r' } });
  for (const openTurnCount of [1, 1, 0]) {
    given.claim().do('expire', { lease: given.lease });
    expect(given.state.queue).toHaveLength(openTurnCount);
  }
  expect(given.messages.at(-1)).toMatchObject({ role: 'error', reason: 'COMMUNICATION_FAILED', turn: 0 });
});

it('ignores a duplicate finish, and refuses a finish that comes after an abort', () => {
  const given = new GivenConversation('one', 'two').claim();
  const first = { lease: given.lease, outcome: 'completed', text: 'y' };
  expect(given.do('finish', first).when('finish', first).outcome).toBe('unchanged');
  const second = { ...first, lease: given.claim().lease };
  expect(given.do('abort').when('finish', second).reason).toBe('lease_lost');
});

it('aborts a named turn only while that turn is the first open turn', () => {
  const given = new GivenConversation('one', 'two');
  expect(given.when('abort', { turn: 0 }).outcome).toBe('emit');
  expect(given.when('abort', { turn: 1 }).outcome).toBe('unchanged');
});

it('refuses a message while 32 turns are open, unless the message interrupts them', () => {
  const given = new GivenConversation(...Array(32).fill('x'));
  expect(given.when('send', { text: 'x' }).reason).toBe('queue_full');
  expect(given.do('send', { text: 'x', whenBusy: 'interrupt' }).state.queue).toMatchObject([{ turn: 32 }]);
});

it('reads any text back from a blob unchanged, even a text that begins with a byte order mark', () => {
  const anyPrefix = fc.constantFrom('', '\ufeff', '\ufffe');
  const property = fc.property(anyPrefix, awkwardText(20), (prefix, rest) => {
    const text = prefix + rest;
    return blobText(blobBytes(text)) === text;
  });
  fc.assert(property);
});

it.each([
  {
    kind: conversation,
    beforeDelete: { title: 'Renamed', messageCount: 5, tokens: 7, archived: true },
    last: { id: 'gone', state: 'deleted', messageCount: 0 },
  },
  { kind: settings, last: { id: 'default', provider: 'echo', contextTokens: 32_000 } },
  {
    kind: persona,
    beforeDelete: { name: 'Ada', attributes: { age: '36' }, backstory: expect.stringMatching('Ada') },
    last: { state: 'deleted', name: '' },
  },
  {
    kind: feedback,
    beforeDelete: { state: 'done', title: 'The new checkout', opinions: [{ name: 'Ada' }] },
    last: { state: 'deleted', opinions: [] },
  },
  {
    kind: project,
    beforeDelete: { next: 'plan', stages: [{ state: 'completed', chars: 4 }, { state: 'draft' }] },
    last: { state: 'deleted', stages: [] },
  },
])('replays a stored history of the kind $kind.name', ({ kind, last, beforeDelete }) => {
  const { states } = replayStored(kind);
  expect(kind.summarize(states.at(-1))).toMatchObject(last);
  // Such a history ends with the two events `deleted` and `erased`.
  if (beforeDelete) expect(kind.summarize(states.at(-3))).toMatchObject(beforeDelete);
});

it('replays a stored history of feedback that failed and was retried', () => {
  const { states } = replayStored(feedback, 'retried.v1.jsonl');
  expect(states.map((state) => feedback.summarize(state).state)).toEqual(['writing', 'failed', 'writing']);
});

it('replays a stored history with tool calls and messages to other agents', () => {
  const summaries = replayStored(conversation, 'together.v1.jsonl').states.map(conversation.summarize);
  expect(summaries.find(({ state }) => state === 'asking').calls).toMatchObject([{ tool: 'write_file' }]);
  expect(summaries.at(-1)).toMatchObject({
    state: 'idle',
    messageCount: 7,
    permissions: ['write', 'message'],
    calls: [],
  });
});
