import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defer, startDev, tempDir, until, wakeline } from '@testing';
import { CHECK, Site } from '@testing/site';
import { land, pop, work } from '@wakeline/boards';
import { Client } from '@wakeline/sdk';

const dev = await startDev();
const client = new Client({ url: dev.url });
const cli = (...args) => wakeline([...args, '--url', dev.url]).result();
const bundlesOf = async ({ id }) => (await client.boards.bundles(id)).items;
const noticesOf = async ({ id }) => (await client.boards.get(id)).notices.map(({ message }) => message);

/** A board with manual approval, on which these items wait in one bundle. */
async function begin(...items) {
  const site = await Site.open(client, dev.url, { approval: 'manual' });
  const dir = await site.clone('ann');
  for (const item of items) await site.work(dir, 'ann', item);
  await site.bundle();
  return { site, dir };
}

/** Pushes a fix as a person would, and returns that person's clone. */
async function pushTo(site, branch, files) {
  const dir = await site.clone('person');
  await site.git(dir, 'switch', branch);
  await site.commit(dir, files);
  await site.git(dir, 'push');
  return dir;
}

/** A check that says when it has begun, and then runs until it is let go, unless the bundle has this file. */
function slowCheck(unless = 'urgent.txt') {
  const dir = tempDir();
  return {
    check: `[ -e ${unless} ] || { touch ${dir}/begun; until [ -e ${dir}/go ]; do sleep 0.05; done; }; ${CHECK}`,
    begun: () => until(() => existsSync(join(dir, 'begun'))),
    letGo: () => writeFileSync(join(dir, 'go'), ''),
  };
}

it("lists a bundle's commits and files at each head, and merges none that is rejected during its check", async () => {
  const { site } = await begin('1');
  await pushTo(site, 'bundle/1', { 'with\ttab ü.bin': '\0' });
  await site.bundle();
  const [{ contents, head }] = await bundlesOf(site);
  expect(contents).toMatchObject({
    commits: [{ author: 'ann' }, { author: 'person', commit: head }],
    files: [
      { path: '1.txt', added: 1, removed: 0 },
      { path: 'with\ttab ü.bin', added: null },
    ],
    commitCount: 2,
    fileCount: 2,
  });

  await client.boards.approve(site.id);
  const { check, begun, letGo } = slowCheck();
  const round = site.bundle({ check });
  await begun();
  await cli('board', 'reject', site.id, '--note', 'Not this way');
  letGo();
  await round;
  expect((await client.boards.items(site.id)).items).toMatchObject([
    { state: 'ready', failure: 'A person rejected bundle 1: Not this way' },
  ]);
  expect(await site.onRemote('ls-tree', '--name-only', 'trunk')).not.toContain('1.txt');
});

describe("a fix that a person pushes to a bundle's branch", () => {
  it('is kept, with its author, when the base moves, also by a bundler in another clone', async () => {
    const { site } = await begin('1', '2');
    await pushTo(site, 'bundle/1-2', { '1.txt': 'fixed' });
    await site.toBase({ 'new.txt': 'new' });
    await site.bundle();
    await site.toBase({ 'newer.txt': 'newer' });
    await client.boards.approve(site.id);
    await site.bundle({ dir: await site.clone('other') });
    expect([await site.states(), await site.branches()]).toEqual([{ 1: 'merged', 2: 'merged' }, ['trunk']]);
    expect(await site.onRemote('show', 'trunk:1.txt')).toBe('fixed');
    expect(await site.onRemote('log', '-3', '--format=%an')).toBe('person\nann\nann');
  });

  it('is kept when it comes while the check runs', async () => {
    const site = await Site.open(client, dev.url);
    await site.work(await site.clone('ann'), 'ann', '1');
    const { check, begun, letGo } = slowCheck();
    const round = site.bundle({ check });
    await begun();
    await pushTo(site, 'bundle/1', { '1.txt': 'fixed' });
    letGo();
    await round;
    expect(await site.onRemote('show', 'trunk:1.txt')).toBe('fixed');
  });

  it('waits for a person when it conflicts with the base', async () => {
    const { site } = await begin('1');
    const dir = await pushTo(site, 'bundle/1', { 'shared.txt': 'fixed\n' });
    await site.toBase({ 'shared.txt': 'other\n' });
    await site.bundle();
    expect(await noticesOf(site)).toEqual([expect.stringMatching('conflict with trunk in shared.txt')]);
    await site.git(dir, 'pull', '--no-rebase', '--strategy-option=ours', 'origin', 'trunk');
    await site.git(dir, 'push');
    await client.boards.configure(site.id, { approval: 'automatic' });
    await site.bundle();
    expect(await site.onRemote('show', 'trunk:shared.txt')).toBe('fixed');
  });

  it('is not split off when the check fails, until the person reverts it', async () => {
    const { site } = await begin('1', '2');
    const dir = await pushTo(site, 'bundle/1-2', { 'fix.txt': 'bad' });
    await client.boards.configure(site.id, { approval: 'automatic' });
    await site.bundle();
    expect(await site.states()).toEqual({ 1: 'bundled', 2: 'bundled' });
    expect(await noticesOf(site)).toEqual([expect.stringMatching(/fails with what was pushed.*is bad/s)]);
    await site.git(dir, 'revert', '--no-edit', 'HEAD');
    await site.git(dir, 'push');
    await site.bundle({ check: '! test -e 2.txt' });
    expect(await site.states()).toEqual({ 1: 'merged', 2: 'ready' });
  });

  it('stays on its branch, with a notice, when an item is taken out of the bundle', async () => {
    const { site } = await begin('1', '2');
    await pushTo(site, 'bundle/1-2', { '1.txt': 'fixed' });
    await site.bundle();
    await client.boards.remove(site.id, { item: '2' });
    await site.bundle();
    expect(await noticesOf(site)).toContainEqual(expect.stringMatching('pushed to bundle/1-2 are not merged'));
    expect(await site.onRemote('show', 'bundle/1-2:1.txt')).toBe('fixed');
  });
});

describe('an approval', () => {
  it('stands when another bundle merges first, and can be given for the head that the person saw', async () => {
    const { site, dir } = await begin('1');
    for (const item of ['2', '3']) {
      await site.work(dir, 'ann', item);
      await site.bundle();
    }
    const seen = (await bundlesOf(site))[2].head;
    for (const bundle of [1, 2]) await client.boards.approve(site.id, { bundle });
    await site.bundle();
    expect(await site.states()).toEqual({ 1: 'merged', 2: 'merged', 3: 'bundled' });
    await client.boards.approve(site.id, { bundle: 3, commit: seen });
    await site.bundle();
    expect((await site.states())[3]).toBe('merged');
  });

  it('lapses, and says why, when the changes differ, if only in white space', async () => {
    const { site } = await begin('1');
    const { event } = await client.boards.approve(site.id);
    await pushTo(site, 'bundle/1', { '1.txt': '  good' });
    await site.toBase({ 'new.txt': 'new' });
    await site.bundle();
    const approved = event.data.commit.slice(0, 12);
    expect(await noticesOf(site)).toEqual([expect.stringMatching(`changes differ from those approved at ${approved}`)]);
    await expect(client.boards.approve(site.id, { commit: approved })).rejects.toMatchObject({
      reason: 'other_commit',
    });
  });
});

it("merges an unblocker that lands during another bundle's check, without waiting for that check", async () => {
  const site = await Site.open(client, dev.url);
  const dir = await site.clone('ann');
  await site.work(dir, 'ann', 'slow');
  await client.boards.add(site.id, { item: 'urgent', title: 'Now', unblocker: true });
  await pop(site.board(dir), 'ann');
  await site.commit(dir, { 'urgent.txt': 'good' });
  // Only the unblocker's own bundle is quick: the other has slow.txt, also once it is made again.
  const { check, begun, letGo } = slowCheck('urgent.txt -a ! -e slow.txt');
  const round = site.bundle({ check });
  defer(letGo);
  await begun();
  await land(site.board(dir), 'ann');
  await until(async () => (await site.states()).urgent === 'merged');
  expect((await site.states()).slow).toBe('bundled');
  letGo();
  await round;
  expect(await site.items()).toMatchObject({ slow: { state: 'merged', attempts: 0 } });
});

describe('an id that is used again', () => {
  it('leaves the merged item its record, and its commits their title', async () => {
    const site = await Site.open(client, dev.url);
    await site.work(await site.clone('ann'), 'ann', '1');
    await site.bundle();
    await client.boards.add(site.id, { item: '1', title: 'Another' });
    const records = (await client.boards.items(site.id, { item: '1' })).items;
    expect(records.map(({ title, state }) => `${title} ${state}`)).toEqual(['Do 1 merged', 'Another ready']);
    expect((await cli('why', 'commit', await site.onRemote('rev-parse', 'trunk'))).stdout).toMatch('item 1: Do 1');
    expect(await pop(site.board(site.home), 'bob')).toMatchObject({ title: 'Another' });
  });

  it("does not give the new item the commits on a removed item's branch", async () => {
    const site = await Site.open(client, dev.url);
    const dir = await site.clone('ann');
    await site.work(dir, 'ann', '1');
    await client.boards.remove(site.id, { item: '1' });
    await client.boards.add(site.id, { item: '1', title: 'Another' });
    await pop(site.board(dir), 'ann');
    await site.bundle();
    expect((await site.items())[1]).toMatchObject({ state: 'assigned', commit: null });
  });
});

describe('an unreachable remote', () => {
  it('raises a notice until it is reachable again', async () => {
    const site = await Site.open(client, dev.url);
    await site.work(await site.clone('ann'), 'ann', '1');
    const head = join(site.remote.bareDir, 'HEAD');
    renameSync(head, `${head}.away`);
    await site.bundler().once();
    expect((await cli('board', 'get', site.id)).stdout).toMatch(/^remote +The bundler: reaching origin failed: git/m);
    expect((await cli('board', 'list')).stdout).toMatch(new RegExp(`^${site.id} .* fault$`, 'm'));
    renameSync(`${head}.away`, head);
    await site.bundle();
    expect([await noticesOf(site), await site.states()]).toEqual([[], { 1: 'merged' }]);
  });

  it("raises a notice while only an agent's machine can't reach it", async () => {
    const site = await Site.open(client, dev.url);
    const dir = await site.clone('ann');
    const stop = new AbortController();
    const options = { ...site.board(dir).options, agent: 'ann', backoffMs: 10, mayPop: () => true };
    const working = work({ ...options, program: ['true'] }, stop.signal);
    defer(() => (stop.abort(), working));
    await until(() => site.said.includes('ann waits for work'));
    await site.git(dir, 'remote', 'set-url', 'origin', join(tempDir(), 'missing'));
    await client.boards.add(site.id, { item: '1', title: 'Do 1' });
    await until(async () => (await noticesOf(site)).length > 0);
    await site.bundle();
    expect(await noticesOf(site)).toEqual([expect.stringMatching("^The agent ann can't reach origin: git .*missing")]);

    await client.boards.remove(site.id, { item: '1' });
    await site.git(dir, 'remote', 'set-url', 'origin', site.remote.cloneUrl);
    await until(async () => (await noticesOf(site)).length === 0);
  });

  it('raises a notice while it does not answer', async () => {
    const site = await Site.open(client, dev.url);
    const gate = join(tempDir(), 'closed');
    writeFileSync(gate, '');
    defer(() => rmSync(gate, { force: true }));
    await site.git(
      site.home,
      'config',
      'remote.origin.uploadpack',
      `while [ -e ${gate} ]; do sleep 0.05; done; git-upload-pack`,
    );
    const round = site.bundle({ slowRemoteMs: 100 });
    await until(async () => (await noticesOf(site)).includes('The bundler has waited over 0.1 s for origin'));
    rmSync(gate);
    await round;
    expect(await noticesOf(site)).toEqual([]);
  });
});
