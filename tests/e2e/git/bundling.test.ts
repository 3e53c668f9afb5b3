import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { serve, startDev, tempDir, until, wakeline } from '@testing';
import { CHECK, Site } from '@testing/site';
import { land, pop } from '@wakeline/boards';
import { Client } from '@wakeline/sdk';
import { crashAfterEachCall } from './crashes.js';
import { fleet } from './fleet.js';

const dev = await startDev();
const client = new Client({ url: dev.url });
const bundlesOf = async ({ id }) =>
  (await client.boards.bundles(id)).items.map(({ branch, state }) => `${branch} ${state}`);

async function begin(terms) {
  const site = await Site.open(client, dev.url, terms);
  return { site, dir: await site.clone('ann') };
}

it('splits a failing bundle until the culprit is found, merges the rest with their authors, and traces a commit back to its item', async () => {
  const { site, dir } = await begin();
  for (const item of ['1', '2', '3', '4'])
    await site.work(dir, 'ann', item, { [`${item}.txt`]: item === '3' ? 'bad' : 'good' });
  expect(
    await site.cli(site.home, 'bundle', '--check', `test -e ready && ${CHECK}`, '--setup', 'touch ready'),
  ).toMatchObject({ code: 0 });
  expect(await bundlesOf(site)).toEqual([
    'bundle/1-2-3-4 split',
    'bundle/1-2 merged',
    'bundle/3-4 split',
    'bundle/3 rejected',
    'bundle/4 merged',
  ]);
  expect((await site.items())[3]).toMatchObject({
    state: 'ready',
    branch: 'ann/3',
    attempts: 1,
    failure: expect.stringMatching(/exit code 1.*3.txt\nis bad/s),
  });
  expect([await site.files(), await site.branches()]).toEqual([
    ['1.txt', '2.txt', '4.txt', 'shared.txt'],
    ['ann/3', 'trunk'],
  ]);
  expect([
    await site.onRemote('log', '-3', '--format=%an %cn'),
    (await site.git(site.home, 'worktree', 'list')).split('\n').length,
  ]).toEqual([Array(3).fill('ann keeper').join('\n'), 1]);
  const { stdout } = await wakeline([
    'why',
    (await site.onRemote('rev-parse', 'trunk~1')).slice(0, 9),
    '--url',
    dev.url,
  ]).result();
  expect(stdout).toMatch(
    /bundle 2 of the board \w+ \(bundle\/1-2\), which was merged.*item 2: Do 2.*which ann landed/s,
  );
  expect(await wakeline(['verify', '--nats', dev.natsUrl]).result()).toMatchObject({ code: 0 });
});

it('finds the second of two items that fail only together', async () => {
  const { site, dir } = await begin();
  for (const item of ['a', 'b']) await site.work(dir, 'ann', item);
  await site.bundle({ check: '! test -e a.txt -a -e b.txt' });
  expect(await site.states()).toEqual({ a: 'merged', b: 'ready' });
});

it('blames no item while the base fails by itself, and lets an unblocker fix the base', async () => {
  const { site, dir } = await begin();
  await site.toBase({ 'broken.txt': 'bad' });
  await site.work(dir, 'ann', '1');
  await site.bundle();
  expect((await client.boards.bundles(site.id)).items).toMatchObject([
    { state: 'open', waitsFor: 'base', waitOutput: expect.stringMatching(/^The check failed/) },
  ]);
  await site.work(dir, 'ann', 'fix', { 'broken.txt': 'mended' });
  await client.boards.edit(site.id, { item: 'fix', unblocker: true });
  await site.bundle();
  expect(await site.states()).toEqual({ 1: 'merged', fix: 'merged' });
});

it('sends conflicting work back with its branch, and accepts a merge commit as its resolution', async () => {
  const { site, dir } = await begin();
  await site.work(dir, 'ann', '1', { 'shared.txt': 'one\n' });
  await site.work(dir, 'ann', '2', { 'shared.txt': 'two\n' });
  await site.work(dir, 'ann', '3');
  await site.bundle();
  expect(await bundlesOf(site)).toEqual(['bundle/1-3 merged']);
  const other = await site.clone('bob');
  expect(await pop(site.board(other), 'bob')).toMatchObject({
    item: '2',
    failure: expect.stringMatching('conflicts with trunk in shared.txt'),
  });
  await site.git(other, 'merge', 'origin/trunk').catch(() => undefined);
  await site.commit(other, { 'shared.txt': 'one\ntwo\n' });
  await land(site.board(other), 'bob');
  await site.bundle();
  expect([await site.onRemote('show', 'trunk:shared.txt'), await site.branches()]).toEqual(['one\ntwo', ['trunk']]);
  expect(await site.onRemote('log', '-1', '--format=%an %(trailers:key=Co-authored-by)')).toBe(
    'ann Co-authored-by: bob <bob@example.com>',
  );
});

it('counts a change that is already on the base as merged, with no commit of its own', async () => {
  const { site, dir } = await begin();
  await site.work(dir, 'ann', '1', { 'same.txt': 'same' });
  const tip = await site.toBase({ 'same.txt': 'same', 'more.txt': 'more' });
  await site.bundle();
  expect([await site.states(), await site.onRemote('rev-parse', 'trunk')]).toEqual([{ 1: 'merged' }, tip]);
});

it('bundles the commit that was landed, whatever became of its branch, and keeps a branch that has moved', async () => {
  const { site, dir } = await begin();
  for (const item of ['moved', 'lost']) await site.work(dir, 'ann', item);
  await site.git(dir, 'switch', 'ann/moved');
  const later = await site.commit(dir, { 'later.txt': 'later' });
  await site.git(dir, 'push', 'origin', 'ann/moved', ':ann/lost', 'trunk:refs/heads/bundle/moved-lost');
  await site.onRemote('gc', '--prune=now');
  await site.bundle();
  expect([await site.files(), await bundlesOf(site)]).toEqual([
    ['lost.txt', 'moved.txt', 'shared.txt'],
    ['bundle/moved-lost-2 merged'],
  ]);
  expect([await site.branches(), await site.onRemote('rev-parse', 'ann/moved')]).toEqual([
    ['ann/moved', 'bundle/moved-lost', 'trunk'],
    later,
  ]);
});

it("refuses another repository's clone, and in the right one sends back only work that was never pushed", async () => {
  const { site, dir } = await begin();
  await site.work(dir, 'ann', '1');
  await client.boards.add(site.id, { item: '2', title: 'Never pushed' });
  await client.boards.pop(site.id, { agent: 'bob' });
  await client.boards.land(site.id, { agent: 'bob', item: '2', commit: 'a'.repeat(40) });
  const [before, { home }] = [await site.items(), await Site.open(client, dev.url)];
  expect(await site.cli(home, 'bundle', '--check', 'true')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching("Use a clone of the board's repository"),
  });
  expect(await site.items()).toEqual(before);
  await site.onRemote('branch', '-D', 'ann/1');
  await site.bundle();
  expect(await site.items()).toMatchObject({ 1: { state: 'merged' }, 2: { state: 'ready', commit: null } });
});

it('reports that a branch named `bundle` is in the way, before it records a bundle', async () => {
  const { site, dir } = await begin();
  await site.onRemote('branch', 'bundle', 'trunk');
  await site.work(dir, 'ann', '1');
  expect(await site.bundler().once()).toEqual([expect.stringMatching('origin has a branch bundle')]);
  expect(await bundlesOf(site)).toEqual([]);
});

it('merges nothing without a check, and with manual approval nothing that was not approved', async () => {
  const { site, dir } = await begin({ approval: 'manual' });
  await site.work(dir, 'ann', '1');
  const waits = async (more) => (await site.bundle(more), (await client.boards.bundles(site.id)).items[0].waitsFor);
  expect([await waits({ check: undefined }), await waits()]).toEqual(['checks', 'approval']);
  await site.toBase({ 'new.txt': 'new' });
  expect(await waits()).toBe('approval');
  const { event } = await client.boards.approve(site.id);
  await site.bundle();
  expect(await site.onRemote('rev-parse', 'trunk')).toBe(event.data.commit);
});

it("counts and pushes an agent's local commits, and frees it when it makes no more", async () => {
  const { site } = await begin({ abandonAfterMs: 1000 });
  await client.boards.add(site.id, { item: '1', title: 'Do it' });
  await pop(site.board(site.home), 'ann');
  const commit = await site.commit(site.home, { 'a.txt': 'a' });
  await site.bundle();
  expect((await site.items())[1]).toMatchObject({ state: 'working', commit });
  await until(async () => (await site.bundle(), (await site.states())[1] === 'ready'));
  expect([await site.branches(), await site.onRemote('rev-parse', `refs/archive/${site.id}/1/${commit}`)]).toEqual([
    ['trunk'],
    commit,
  ]);
  expect((await client.boards.get(site.id)).notices).toMatchObject([{ kind: 'abandoned', item: '1' }]);
  const other = await site.clone('bob');
  await pop(site.board(other), 'bob');
  expect(await site.git(other, 'rev-parse', 'HEAD')).toBe(commit);
});

it('frees an agent that stays failed, long before it would be abandoned, and keeps its commits', async () => {
  const { site } = await begin({ abandonAfterMs: 60_000 });
  for (const item of ['1', '2']) await client.boards.add(site.id, { item, title: 'Do it' });
  await dev.api.create('doomed', 'starting', 'running');
  await client.boards.pop(site.id, { agent: 'slow', item: '2' });
  await pop(site.board(site.home), 'doomed');
  const commit = await site.commit(site.home, { 'a.txt': 'a' });
  await client.agents.transition('doomed', { to: 'failed' });
  await until(async () => (await site.bundle(), (await site.states())[1] === 'ready'));
  expect(await site.items()).toMatchObject({ 1: { commit }, 2: { state: 'assigned' } });
  expect((await client.boards.events(site.id, { type: 'wakeline.board.returned.v1' })).items).toMatchObject([
    { event: { data: { trigger: 'stuck', failure: expect.stringMatching('as it has failed') } } },
  ]);
});

it("has a worker bundle on the board's schedule, an unblocker at once, and the rest when asked", async () => {
  const { site, dir } = await begin();
  const file = join(tempDir(), 'boards.yaml');
  writeFileSync(file, `boards:\n  ${site.id}:\n    clone: ${site.home}\n    check: ['true']\n`);
  await serve('worker', { ...site.env, WAKELINE_NATS_URL: dev.natsUrl, WAKELINE_BOARDS_FILE: file });
  await site.work(dir, 'ann', 'slow');
  await client.boards.add(site.id, { item: 'fast', title: 'Now', unblocker: true });
  await pop(site.board(dir), 'ann');
  await site.commit(dir, { 'fast.txt': 'good' });
  await land(site.board(dir), 'ann');
  await until(async () => (await site.states()).fast === 'merged');
  const { landed, createdAt, nextBundleAt } = await client.boards.get(site.id);
  expect([landed, Date.parse(nextBundleAt) - Date.parse(createdAt)]).toEqual([1, 600_000]);
  expect(await site.cli(dir, 'bundle')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('is asked to bundle now'),
  });
  await until(async () => (await site.states()).slow === 'merged');
});

it('merges 30 items with 5 agents', async () => fleet(await Site.open(client, dev.url)));

it(
  'loses nothing when the bundler dies after any one of its git calls',
  async () => crashAfterEachCall(await Site.open(client, dev.url)),
  900_000,
);
