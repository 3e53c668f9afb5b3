import { hash } from 'node:crypto';
import { profile } from '@testing';
import { checkTalks } from './check-talks.js';
import { check } from './check.js';

const registered = ['k1', 'registered', profile('a')];
const attached = (key) => [key, 'attached', { ttlMs: 10_000, via: 'http' }];
const moved = (key, from, to) => [key, 'transitioned', { from, to, trigger: 'report' }];

/** Event number n is written at n seconds. */
function logOf(...changes) {
  const log = [];
  for (const [index, [commandid, name, data]] of changes.entries()) {
    const prevhash = log.at(-1) && hash('sha256', JSON.stringify(log.at(-1).event));
    const [revision, type] = [index + 1, `wakeline.agent.${name}.v1`];
    const time = new Date(revision * 1000).toISOString();
    log.push({
      position: revision,
      event: { id: `e${revision}`, source: '/agents/a', type, time, revision, prevhash, commandid, data },
    });
  }
  return log;
}

const stored = (revision) => ({ is: 'acknowledged', position: revision, revision, eventId: `e${revision}` });
const refused = (reason) => ({ is: 'refused', reason });
function sent(key, verb, input, [beganMs, endedMs], answer, retried = false) {
  return { key, kind: 'agent', id: 'a', verb, input, beganMs, endedMs, answer, retried };
}
const rules = (operations, log) => check(operations, log).map(({ rule }) => rule);

const start = sent('k2', 'transition', { to: 'starting' }, [1900, 2100], stored(2));
const started = logOf(registered, moved('k2', 'unknown', 'starting'));

it('passes a sound history, with a refusal from before an event that it raced with', () => {
  const early = sent('k3', 'transition', { to: 'running' }, [2050, 2200], refused('invalid_transition'));
  expect(rules([start, early], started)).toEqual([]);
});

it('finds a refusal from a state that was over before the command began', () => {
  const stale = sent('k3', 'transition', { to: 'running' }, [2150, 2200], refused('invalid_transition'));
  expect(rules([start, stale], started)).toEqual(['contradicted refusal']);
});

it('finds a refused command in the log, unless an earlier attempt made it after the refusal', () => {
  const log = logOf(registered, moved('k2', 'unknown', 'starting'), moved('k3', 'starting', 'running'));
  const run = (times, retried) =>
    sent('k3', 'transition', { to: 'running' }, times, refused('invalid_transition'), retried);
  expect(rules([start, run([1500, 1800], false)], log)).toEqual(['contradicted refusal']);
  expect(rules([start, run([1500, 1800], true)], log)).toEqual([]);
  expect(rules([start, run([2500, 3500], true)], log)).toEqual(['contradicted refusal']);
});

it('finds an acknowledged command that is lost', () => {
  expect(rules([start], logOf(registered))).toEqual(['lost']);
});

it('finds a command that was applied twice', () => {
  const log = logOf(
    registered,
    moved('k2', 'unknown', 'starting'),
    moved('x', 'starting', 'failed'),
    moved('k2', 'failed', 'starting'),
  );
  expect(rules([start], log)).toEqual(['applied twice']);
});

it("finds two holders: in a grant, in an old holder's write, and in its heartbeat", () => {
  expect(rules([], logOf(registered, attached('k2'), attached('k3')))).toEqual(['two holders']);
  const handedOver = [registered, attached('k2'), ['x', 'detached', { trigger: 'lease_expired' }], attached('k4')];
  const write = sent('k5', 'transition', { to: 'starting', lease: 'e2' }, [4900, 5100], stored(5));
  expect(rules([write], logOf(...handedOver, moved('k5', 'unknown', 'starting')))).toEqual(['two holders']);
  const beat = sent('k5', 'heartbeat', { lease: 'e2' }, [4500, 4600], { ...stored(4), eventId: null });
  expect(rules([sent('k4', 'attach', {}, [3900, 4100], stored(4)), beat], logOf(...handedOver))).toEqual([
    'two holders',
  ]);
});

it('finds a fork, and a command that never got an answer', () => {
  expect(rules([], [...started, started[1]])).toContain('forked history');
  expect(rules([{ ...start, answer: { is: 'failed', error: 'internal' } }], started)).toEqual(['no answer']);
});

describe('of conversations', () => {
  const ended = (lease) => ['ended', { turn: 0, outcome: 'completed', text: 'hello', lease }];
  const chunk = (offset, text) => ({ type: 'chunk', turn: 0, offset, text });

  /** One turn, which a second worker took over. */
  function history() {
    const messages = [
      { index: 0, role: 'user', text: 'hi' },
      { index: 1, role: 'model', text: 'hello' },
    ];
    const [asked, answered] = messages.map((message) => ({ type: 'message', message }));
    const start = { type: 'start', turn: 0 };
    const streamed = [asked, start, chunk(0, 'go'), start, chunk(0, 'hel'), chunk(3, 'lo'), answered];
    const claimed = ['claimed', { turn: 0 }];
    return {
      changes: [['sent', { text: 'hi' }], claimed, ['requeued', {}], claimed, ended('e4')],
      calls: ['good day', 'hello'].map((reply) => ({ asked: 'hi', reply })),
      sends: [{ text: 'hi', position: 1, turn: 0 }],
      streamed: [...streamed, { type: 'end', turn: 0 }],
      messages,
    };
  }
  const erased = {
    deleted: true,
    messages: undefined,
    changes: [
      ['deleted', {}],
      ['erased', {}],
    ],
  };

  it.each([
    ['nothing in a sound history', () => {}, []],
    ['nothing in an erased one', (all) => Object.assign(all, erased), []],
    ['a send that is not where it was acknowledged', ({ sends }) => (sends[0].position = 9), ['lost']],
    ['a send that is stored twice', ({ changes }) => changes.push(changes[0]), ['applied twice']],
    ['a message that the view lacks', ({ messages }) => messages.pop(), ['messages differ']],
    ['a claim over another', ({ changes }) => (changes[2] = ['renamed', {}]), ['two holders']],
    ["an old holder's reply", ({ changes }) => (changes[4] = ended('e2')), ['two holders']],
    [
      'an open turn',
      ({ changes }) => changes.pop(),
      ['stuck lease', 'turn not ended once', 'messages differ', 'reply stream'],
    ],
    [
      'a turn that ended twice',
      ({ changes }) => changes.push(ended()),
      ['turn not ended once', 'messages differ', 'reply stream'],
    ],
    ["another message's reply", ({ calls }) => (calls[1].asked = 'bye'), ['wrong reply']],
    ['a call with no claim', ({ calls }) => calls.push(calls[0]), ['extra model call']],
    ['a chunk that came twice', ({ streamed }) => streamed.splice(4, 0, streamed[4]), ['reply stream']],
    ['a chunk that never came', ({ streamed }) => streamed.splice(5, 1), ['reply stream']],
    [
      'an erasure that never finished',
      (all) => Object.assign(all, erased, { changes: [['deleted', {}]] }),
      ['not erased'],
    ],
    ['a deleted conversation that can be read', (all) => Object.assign(all, erased, { messages: [] }), ['not erased']],
  ])('finds %s', (_, spoil, expected) => {
    const all = history();
    spoil(all);
    const log = all.changes.map(([name, data], index) => ({
      position: index + 1,
      event: { id: `e${index + 1}`, source: '/conversations/c', type: `wakeline.conversation.${name}.v1`, data },
    }));
    expect([...new Set(checkTalks([{ id: 'c', ...all }], log, all.calls).map(({ rule }) => rule))]).toEqual(expected);
  });
});
