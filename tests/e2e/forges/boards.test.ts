import { startDev, until, wakeline } from '@testing';
import { startGitHub } from '@testing/forges/index';
import { Site } from '@testing/site';
import { land, pop } from '@wakeline/boards';
import { Client } from '@wakeline/sdk';
import { crashAfterEachCall } from '../git/crashes.js';
import { playForge } from '../git/fleet.js';

const [dev, github] = await Promise.all([startDev(), startGitHub()]);
const client = new Client({ url: dev.url });
const ready = ['route:ready'];

/** A board on GitHub with this many ready issues, numbered from 1. */
async function begin(issues, options) {
  const world = await github.newWorld(options);
  const site = await Site.open(client, dev.url, {}, world);
  for (let number = 1; number <= issues; number++) await world.openIssue({ title: `Issue ${number}`, labels: ready });
  await site.bundle();
  return { site, world, dir: await site.clone('ann') };
}

async function merge(site) {
  await site.bundle();
  await playForge(site, new Set());
  await site.bundle();
}

const waits = async ({ id }) => (await client.boards.bundles(id, { open: true })).items.map(({ waitsFor }) => waitsFor);
const notices = async ({ id }) => (await client.boards.get(id)).notices.map(({ message }) => message);
const writes = ({ requests }) => requests.filter(({ method }) => method !== 'GET');

it("imports ready issues that are assigned to no person, and follows people's changes to them", async () => {
  const { site, world } = await begin(3);
  await world.openIssue({ title: 'Mine', labels: ready, assigned: true });
  await world.openIssue({ title: 'A thought' });
  await world.openIssue({ title: 'Urgent', body: 'Now', labels: [...ready, 'route:unblocker'] });
  await world.closeIssue(1);
  await world.deleteIssue(2);
  await world.unlabel(3, 'route:ready');
  await site.bundle();
  expect(await site.states()).toEqual({ 1: 'removed', 2: 'removed', 3: 'ready', 6: 'ready' });
  expect((await world.issue(3)).labels).toEqual(ready);
  expect(await pop(site.board(site.home), 'ann')).toMatchObject({ item: '6', title: 'Urgent', body: 'Now' });
});

it('updates the labels, names each issue with a closing keyword, and closes the issues itself on a base that is not the default', async () => {
  const { site, world, dir } = await begin(2, { defaultBranch: 'develop', enterprise: true });
  await site.git(dir, 'push', 'origin', 'HEAD:refs/heads/next');
  await client.boards.configure(site.id, { base: 'next' });
  const labels = async () => (await world.issue(1)).labels;
  await pop(site.board(dir), 'ann');
  expect(await labels()).toEqual(['ann', 'route:ready']);
  await site.commit(dir, { '1.txt': 'good' });
  await land(site.board(dir), 'ann');
  expect(await labels()).toEqual(['route:review']);
  await site.work(dir, 'ann', '2');
  await site.bundle();
  expect([await labels(), await world.pulls()]).toMatchObject([
    [],
    [{ branch: 'bundle/1-2', body: expect.stringMatching(/^- Closes #1:.*\n- Closes #2:/m) }],
  ]);
  expect(await site.branches()).toEqual(['ann/1', 'ann/2', 'bundle/1-2', 'develop', 'next']);
  await merge(site);
  expect([(await world.issues()).map(({ open }) => open), await site.branches()]).toEqual([
    [false, false],
    ['develop', 'next'],
  ]);
  expect(await site.onRemote('show', 'next:2.txt')).toBe('good');
});

it("hands an item out only once though its labels can't be removed after landing, and fixes the labels later", async () => {
  const { site, world, dir } = await begin(1);
  const mend = world.inject({ method: 'DELETE', status: 403, times: Infinity });
  await site.work(dir, 'ann', '1');
  expect(site.said).toContainEqual(expect.stringMatching('the labels are left to the bundler'));
  expect(await site.bundler().once()).toEqual([expect.stringMatching('issue 1 failed')]);
  expect([(await world.issue(1)).labels, await pop(site.board(dir), 'bob')]).toEqual([['ann', ...ready], undefined]);
  mend();
  await site.bundle();
  expect([(await world.issue(1)).labels, await site.states()]).toEqual([[], { 1: 'bundled' }]);
});

it('merges only with an approval and passing checks on that exact commit', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  await site.bundle();
  const [{ number, head }] = await world.pulls();
  await world.approve(number);
  await site.bundle();
  expect(await waits(site)).toEqual(['checks']);

  await world.setStatus(head, 'success');
  await site.git(dir, 'fetch');
  await site.git(dir, 'switch', 'bundle/1');
  const pushed = await site.commit(dir, { 'unseen.txt': 'good' });
  await site.git(dir, 'push');
  await site.bundle();
  expect(await waits(site)).toEqual(['checks']);
  await world.setStatus(pushed, 'success');
  await site.bundle();
  expect([await waits(site), await site.files()]).toEqual([['approval'], []]);
  await world.approve(number);
  await site.bundle();
  expect([await site.states(), await site.files()]).toEqual([{ 1: 'merged' }, ['1.txt', 'unseen.txt']]);
});

it('gives conflicting work its own pull request, and rebuilds a bundle when the base begins to conflict with it', async () => {
  const { site, world, dir } = await begin(3);
  await site.work(dir, 'ann', '1', { 'a.txt': 'one' });
  await site.work(dir, 'ann', '2', { 'a.txt': 'two' });
  await site.work(dir, 'ann', '3');
  const pulls = async () => (await world.pulls()).map(({ branch, state }) => `${branch} ${state}`);
  await site.bundle();
  expect(await pulls()).toEqual(['bundle/1-3 open', 'bundle/2 open']);
  await site.toBase({ 'a.txt': 'base' });
  await site.bundle();
  expect(await pulls()).toEqual(['bundle/1-3 closed', 'bundle/2 open', 'bundle/3 open', 'bundle/1 open']);
  expect(await waits(site)).toEqual(['conflict', 'checks', 'conflict']);
});

it('lets an approval stand when a person only merges the base into the pull request', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  await site.bundle();
  await world.approve(2);
  await site.toBase({ 'new.txt': 'new' });
  await site.git(dir, 'fetch');
  await site.git(dir, 'switch', 'bundle/1');
  await site.git(dir, 'merge', 'origin/main');
  await site.git(dir, 'push');
  await world.setStatus(await site.git(dir, 'rev-parse', 'HEAD'), 'success');
  await site.bundle();
  expect(await site.states()).toEqual({ 1: 'merged' });
});

it('waits while a check is cancelled, and merges once a newer run of it has passed', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  await site.bundle();
  const [{ number, head }] = await world.pulls();
  await world.approve(number);
  await world.setCheckRun(head, { name: 'test', suite: 1, conclusion: 'cancelled' });
  await site.bundle();
  expect(await notices(site)).toEqual([expect.stringMatching('#2.*test was cancelled, and must be run again')]);
  await world.setCheckRun(head, { name: 'test', suite: 2, conclusion: 'success' });
  await site.bundle();
  expect(await site.states()).toEqual({ 1: 'merged' });
});

it('raises a notice with the reason when the forge refuses a merge, or is down', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  world.inject({ method: 'PUT', status: 405, message: 'A conversation must be resolved' });
  await merge(site);
  expect(await notices(site)).toEqual([expect.stringMatching('waits for the forge.*A conversation must be resolved')]);
  const mend = world.inject({ status: 503, times: Infinity });
  await site.bundler().once();
  expect(await notices(site)).toContainEqual(expect.stringMatching('bundle 1 failed: GitHub answered .* 503'));
  mend();
  await site.bundle();
  expect([await notices(site), await site.states()]).toEqual([[], { 1: 'merged' }]);
});

describe('a base with a merge queue', () => {
  async function enqueued(options) {
    const { site, world, dir } = await begin(1, options);
    await world.requireMergeQueue();
    await site.work(dir, 'ann', '1');
    await merge(site);
    expect(await notices(site)).toEqual(['Bundle 1 (pull request #2) waits for the merge queue of main']);
    const [{ commit }] = await world.mergeQueue();
    return { site, world, commit };
  }

  it('enqueues the pull request once, and merges it', async () => {
    const { site, world } = await enqueued({ enterprise: true });
    await site.bundle();
    expect(writes(world).filter(({ method }) => method === 'PUT')).toHaveLength(1);
    await world.dequeue(2, 'merged');
    await site.bundle();
    expect([await site.states(), await site.branches(), await notices(site)]).toEqual([{ 1: 'merged' }, ['main'], []]);
  });

  it('gives work back with the output of the checks that failed in the queue', async () => {
    const { site, world, commit } = await enqueued();
    await world.setCheckRun(commit, { name: 'integration', conclusion: 'failure', summary: 'It broke.' });
    await world.dequeue(2, 'failed_checks');
    await site.bundle();
    expect((await site.items())[1]).toMatchObject({
      state: 'ready',
      failure: expect.stringMatching(/failed in the merge queue.*main has no checks of its own.*It broke/s),
    });
  });

  it('does not enqueue a pull request again that a person has removed from the queue', async () => {
    const { site, world } = await enqueued();
    await world.dequeue(2, 'manual');
    await site.bundle();
    expect([await world.mergeQueue(), await notices(site)]).toEqual([
      [],
      [expect.stringMatching(/taken out of the merge queue \(manual\)/)],
    ]);
  });
});

it('notices a merge and a close by hand', async () => {
  const { site, world, dir } = await begin(2);
  for (const item of ['1', '2']) {
    await site.work(dir, 'ann', item);
    await site.bundle();
  }
  await world.mergeByHand(3);
  await world.closePull(4);
  await site.bundle();
  expect(await site.items()).toMatchObject({
    1: { state: 'merged' },
    2: { state: 'ready', branch: 'ann/2', failure: expect.stringMatching('#4, was closed without a merge') },
  });
  expect([await site.branches(), await world.issue(2)]).toEqual([['ann/2', 'main'], { open: true, labels: ready }]);
});

it('gives a reopened issue a fresh branch, and parks it after three merges', async () => {
  const { site, world, dir } = await begin(1);
  for (const branch of ['ann/1', 'ann/1.2', 'ann/1.3']) {
    await site.work(dir, 'ann', '1', { '1.txt': branch });
    await merge(site);
    expect((await site.items())[1]).toMatchObject({ state: 'merged', branch });
    await world.reopenIssue(1);
    await site.bundle();
  }
  expect([await site.states(), (await world.issue(1)).labels]).toEqual([{ 1: 'parked' }, ['route:parked']]);
});

it('opens one pull request though a secondary rate limit hides the answer, and none again after a rebuild', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  const limit = { status: 403, headers: { 'retry-after': '1' }, message: 'You have exceeded a secondary rate limit' };
  world.inject({ method: 'POST', path: /pulls$/, when: 'after', ...limit });
  await site.bundle();
  const before = writes(world).length;
  expect(await wakeline(['rebuild', 'boards', '--url', dev.url]).result()).toMatchObject({ code: 0 });
  await site.bundle();
  expect([(await world.pulls()).length, writes(world).length]).toEqual([1, before]);
});

it('reports a missing permission to an admin, until it is granted', async () => {
  const { site, world, dir } = await begin(1);
  await site.work(dir, 'ann', '1');
  await site.bundler({ env: { ...site.env, GITHUB_TOKEN: world.readOnlyAccess.token } }).once();
  const { code, stdout } = await wakeline(['doctor', '--url', dev.url]).result();
  expect([code, stdout]).toEqual([1, expect.stringMatching(new RegExp(`${site.id}.*bundle 1 failed`))]);
  expect(JSON.stringify(await client.boards.events(site.id))).not.toContain(world.readOnlyAccess.token);
  await site.bundle();
  expect([await notices(site), (await world.pulls()).length]).toEqual([
    [expect.stringMatching('waits for its checks')],
    1,
  ]);
});

it('frees an abandoning agent first, and opens one review issue once the forge answers', async () => {
  const { site, world, dir } = await begin(1);
  await client.boards.configure(site.id, { abandonAfterMs: 1000 });
  await pop(site.board(dir), 'ann');
  const mend = world.inject({ status: 403, times: Infinity });
  await until(async () => (await site.bundler().once(), (await site.states())[1] === 'ready'));
  mend();
  await site.bundle();
  await site.bundle();
  expect(await world.issues()).toMatchObject([{ labels: ready }, { title: 'Review abandoned work on 1' }]);
});

it("prints the forge's operations in a dry run, and does none", async () => {
  const { site, world, dir } = await begin(2);
  await site.work(dir, 'ann', '1');
  const state = async () => [writes(world).length, await site.onRemote('show-ref'), await site.states()];
  const before = await state();
  expect((await site.cli(dir, 'pop', '--agent', 'ann', '--dry-run')).stdout).toMatch('github addLabel 2 "ann"');
  expect((await site.cli(site.home, 'bundle', '--dry-run')).stdout).toMatch('github propose bundle/1 into main 1');
  expect(await state()).toEqual(before);
});

it('opens no second pull request and loses nothing when the bundler dies after any one of its calls', async () => {
  // On another base than the default, no keyword closes an issue for it.
  const site = await Site.open(
    client,
    dev.url,
    { base: 'next' },
    { ...(await github.newWorld()), defaultBranch: 'next' },
  );
  await site.git(site.home, 'push', 'origin', 'HEAD:refs/heads/next');
  await crashAfterEachCall(site);
}, 900_000);
