import { OPERATORS, PNG, READERS, RUNNERS, without, WORKERS } from '@testing/samples';

export const plural = 'conversations';

const lease = 'none';
const digest = '0'.repeat(64);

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

// An upload's text must be base64.
export const notSentAwkwardly = ['upload'];

export async function sendAwkwardly({ send, id, other, text, pool, ttlMs }) {
  const permissions = ['write', 'message'];
  await send('create', { pool, ...without('persona') });
  await send('equip', { permissions });
  await send('rename');
  await send('tag', without('add'));
  await send('send', { images: [PNG], whenBusy: 'queue' });
  const claim = async () => (await send('claim', { pool, ttlMs })).grant.lease;
  const counts = { inputTokens: 1, outputTokens: 1, ...without('written', 'error') };
  const call = (permission) => ({ tool: text(256), input: text(14_000), permission });
  const asked = await send('finish', {
    lease: await claim(),
    outcome: 'completed',
    calls: [call('write'), call('write')],
    ...counts,
  });
  const [first, second] = asked.entity.calls.map(({ call }) => call);
  await send('reject', { call: [first] });
  await send('approve', { call: [second] });
  const lease = await claim();
  await send('discover', { lease });
  await send('write', { lease, offset: 0, after: 0 });
  for (const call of [first, second]) await send('result', { lease, call });
  await send('finish', { lease, outcome: 'failed', ...without('written', 'calls') });
  await other('conversation', `${id}-imported`)('import', { pool, total: 1000, index: 0 });
  await other('conversation', `${id}-told`)('create', { pool, permissions, ...without('persona') });
  const teller = other('conversation', `${id}-teller`);
  await teller('create', { pool, permissions, ...without('persona') });
  await teller('tell', { to: `${id}-told`, ...without('capability', 'lease') });
}
