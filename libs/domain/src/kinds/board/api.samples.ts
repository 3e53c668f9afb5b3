// Sample requests on boards, for the tests of roles, of the API's contract and of awkward input.
// `tests/support/samples.ts` describes each export.
import { EVERYONE, HOLDERS, OPERATORS, READERS, RUNNERS, without } from '@testing/samples';

export const plural = 'boards';

const lease = 'none';
const item = 'i';
const commit = '0'.repeat(40);

/** For each command and query: the roles that may use it, and a valid input if it needs one. */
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

/** Sends each command that takes free text. `send` fills the fields that are not given with the most awkward values. */
export async function sendAwkwardly({ send, ttlMs }) {
  const landedCommit = 'f'.repeat(40);
  // Every object inherits these two names, so they would confuse code that keeps items or agents in a plain object.
  const item = 'constructor';
  const agent = 'toString';
  const settings = { base: 'main', approval: 'manual', ...without('repository') };
  await send('create', { ...settings, forge: 'git' });
  await send('configure', settings);
  await send('add', { item, ...without('reopened') });
  await send('edit', { item });
  const { lease } = await send('claim', { ttlMs });
  const popAndLand = async () => {
    await send('unpark', { item });
    await send('pop', { agent, item });
    await send('land', { agent, item, commit: landedCommit, ...without('assignment') });
  };
  await send('pop', { agent, item });
  await send('remote', { agent });
  await send('release', { agent, item, ...without('assignment') });
  await popAndLand();
  await send('recall', { lease, item, trigger: 'conflict', ...without('assignment') });
  await popAndLand();
  await send('bundle', { lease, branch: 'bundle', items: [{ item, commit: landedCommit }] });
  await send('revise', { lease, bundle: 1, waitsFor: 'checks' });
  await send('close', { lease, bundle: 1, outcome: 'rejected' });
  await popAndLand();
  await send('bundle', { lease, branch: 'bundle-2', items: [{ item, commit: landedCommit }] });
  await send('reject', { bundle: 2, ...without('commit') });
  const { event } = await send('raise', { lease });
  await send('raise', { lease });
  await send('dismiss', { key: event.data.key });
  await send('remove', { item });
}
