import { checkConversations } from './check-conversations.js';

const ended = (lease) => ['ended', { turn: 0, outcome: 'completed', text: 'hello', lease }];
const chunk = (offset, text) => ({ type: 'chunk', turn: 0, offset, text });

/** A conversation of one turn, which a second worker took over. `changes` are its events, as `[name, data]`. */
function validHistory() {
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
  ['nothing in a valid history', () => {}, []],
  ['nothing in an erased conversation', (history) => Object.assign(history, erased), []],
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
    (history) => Object.assign(history, erased, { changes: [['deleted', {}]] }),
    ['not erased'],
  ],
  [
    'a deleted conversation that can be read',
    (history) => Object.assign(history, erased, { messages: [] }),
    ['not erased'],
  ],
])('finds %s', (_, corrupt, expected) => {
  const history = validHistory();
  corrupt(history);
  const log = history.changes.map(([name, data], index) => ({
    position: index + 1,
    event: { id: `e${index + 1}`, source: '/conversations/c', type: `wakeline.conversation.${name}.v1`, data },
  }));
  const violations = checkConversations([{ id: 'c', ...history }], log, history.calls);
  expect([...new Set(violations.map(({ rule }) => rule))]).toEqual(expected);
});
