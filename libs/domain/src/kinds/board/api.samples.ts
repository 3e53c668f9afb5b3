import { EVERYONE, HOLDERS, OPERATORS, READERS, RUNNERS, without } from '@testing/samples';

export const plural = 'boards';

const lease = 'none';
const item = 'i';
const commit = '0'.repeat(40);

export const access = {
  create: [OPERATORS],
  configure: [OPERATORS],
  add: [RUNNERS, { item, title: 't' }],
  edit: [RUNNERS, { item }],
  remove: [RUNNERS, { item }],
  unpark: [OPERATORS, { item }],
  pop: [HOLDERS, { agent: 'me' }],
  progress: [HOLDERS, { agent: 'me', item, commit }],
  land: [HOLDERS, { agent: 'me', item, commit }],
  release: [HOLDERS, { agent: 'me' }],
  remote: [HOLDERS, { agent: 'me' }],
  flush: [OPERATORS],
  approve: [OPERATORS],
  reject: [OPERATORS],
  dismiss: [RUNNERS, { key: 'k' }],
  claim: [RUNNERS, { worker: 'w' }],
  heartbeat: [RUNNERS, { lease }],
  resign: [RUNNERS, { lease }],
  bundle: [
    RUNNERS,
    { lease, head: commit, base: commit, commits: {}, conflicted: false, branch: 'b', items: [{ item, commit }] },
  ],
  revise: [RUNNERS, { lease, bundle: 1 }],
  close: [RUNNERS, { lease, bundle: 1, outcome: 'merged' }],
  recall: [RUNNERS, { lease, item, trigger: 'missing', failure: 'f' }],
  tidy: [RUNNERS, { lease }],
  raise: [RUNNERS, { lease, key: 'k', kind: 'permission', message: 'm' }],
  list: [EVERYONE],
  get: [EVERYONE],
  items: [EVERYONE],
  bundles: [EVERYONE],
  lineage: [EVERYONE, { commit }],
  events: [READERS],
};

export const firstCommand = () => ['create', {}];

export async function sendAwkwardly({ send, ttlMs }) {
  const landed = 'f'.repeat(40);
  const [item, agent] = ['constructor', 'toString'];
  const terms = { base: 'main', approval: 'manual', ...without('repository') };
  await send('create', { ...terms, forge: 'git' });
  await send('configure', terms);
  await send('add', { item, ...without('reopened') });
  await send('edit', { item });
  const { lease } = await send('claim', { ttlMs });
  const land = async () => {
    await send('unpark', { item });
    await send('pop', { agent, item });
    await send('land', { agent, item, commit: landed, ...without('assignment') });
  };
  await send('pop', { agent, item });
  await send('remote', { agent });
  await send('release', { agent, item, ...without('assignment') });
  await land();
  await send('recall', { lease, item, trigger: 'conflict', ...without('assignment') });
  await land();
  await send('bundle', { lease, branch: 'bundle', items: [{ item, commit: landed }] });
  await send('revise', { lease, bundle: 1, waitsFor: 'checks' });
  await send('close', { lease, bundle: 1, outcome: 'rejected' });
  await land();
  await send('bundle', { lease, branch: 'bundle-2', items: [{ item, commit: landed }] });
  await send('reject', { bundle: 2, ...without('commit') });
  const { event } = await send('raise', { lease });
  await send('raise', { lease });
  await send('dismiss', { key: event.data.key });
  await send('remove', { item });
}
