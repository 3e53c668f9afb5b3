// Sample requests on conversations, for the tests of roles, of the API's contract and of awkward input.
// `tests/support/samples.ts` describes each export.
import { OPERATORS, PNG, READERS, RUNNERS, without, WORKERS } from '@testing/samples';

export const plural = 'conversations';

const lease = 'none';
const digest = '0'.repeat(64);

/** For each command and query: the roles that may use it, and a valid input if it needs one. */
export const access = {
  create: [OPERATORS],
  send: [OPERATORS, { text: 'hi' }],
  abort: [OPERATORS],
  retry: [OPERATORS],
  rename: [OPERATORS, { title: 't' }],
  tag: [OPERATORS],
  archive: [OPERATORS],
  unarchive: [OPERATORS],
  delete: [OPERATORS],
  import: [OPERATORS, { fingerprint: 'f', total: 0, messages: [] }],
  claim: [WORKERS, { worker: 'w', agent: 'a' }],
  heartbeat: [WORKERS, { lease }],
  write: [WORKERS, { lease, offset: 0, text: 'x' }],
  upload: [WORKERS, { lease, digest, bytes: 0, offset: 0, base64: '' }],
  finish: [WORKERS, { lease, outcome: 'failed' }],
  release: [WORKERS, { lease }],
  equip: [OPERATORS],
  approve: [OPERATORS],
  reject: [OPERATORS],
  tell: [RUNNERS, { to: 'other', text: 'hi' }],
  discover: [WORKERS, { lease, mcpTools: {} }],
  result: [WORKERS, { lease, call: 'c', output: '' }],
  list: [READERS],
  get: [READERS],
  messages: [READERS],
  turns: [READERS],
  stream: [READERS],
  export: [READERS],
  blob: [READERS, { digest }],
  events: [READERS],
};

export const firstCommand = () => ['create', {}];

// An upload's text must be base64, so it can't be awkward.
export const notSentAwkwardly = ['upload'];

/** Sends each command that takes free text. `send` fills the fields that are not given with the most awkward values. */
export async function sendAwkwardly({ send, id, other, text, pool, ttlMs }) {
  const permissions = ['write', 'message'];
  await send('create', { pool, ...without('persona') });
  await send('equip', { permissions });
  await send('rename');
  await send('tag', without('add'));
  await send('send', { images: [PNG], whenBusy: 'queue' });

  // The model asks for two tools, and a person rejects one call and approves the other.
  const claim = async () => (await send('claim', { pool, ttlMs })).grant.lease;
  const counts = { inputTokens: 1, outputTokens: 1, ...without('written', 'error') };
  const toolCall = (permission) => ({ tool: text(256), input: text(14_000), permission });
  const finishReply = await send('finish', {
    lease: await claim(),
    outcome: 'completed',
    calls: [toolCall('write'), toolCall('write')],
    ...counts,
  });
  const [first, second] = finishReply.entity.calls.map(({ call }) => call);
  await send('reject', { call: [first] });
  await send('approve', { call: [second] });

  // The turn continues under a new lease.
  const lease = await claim();
  await send('discover', { lease });
  await send('write', { lease, offset: 0, after: 0 });
  for (const call of [first, second]) await send('result', { lease, call });
  await send('finish', { lease, outcome: 'failed', ...without('written', 'calls') });

  // An import and a message between agents each need other conversations.
  const sendToImported = other('conversation', `${id}-imported`);
  await sendToImported('import', { pool, total: 1000, index: 0 });
  const sendToReceiver = other('conversation', `${id}-told`);
  await sendToReceiver('create', { pool, permissions, ...without('persona') });
  const sendToTeller = other('conversation', `${id}-teller`);
  await sendToTeller('create', { pool, permissions, ...without('persona') });
  await sendToTeller('tell', { to: `${id}-told`, ...without('capability', 'lease') });
}
