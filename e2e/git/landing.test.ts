import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { processState, startDev, tempDir, until } from '@testing';
import { Site } from '@testing/site';
import { forceFree, land, pop } from '@wakeline/runtime';
import { Client } from '@wakeline/sdk';

const dev = await startDev();
const client = new Client({ url: dev.url });

async function begin(...items) {
  const site = await Site.open(client, dev.url);
  for (const item of items)
    await client.boards.add(site.id, typeof item === 'string' ? { item, title: `Do ${item}` } : item);
  const dir = await site.clone('ann');
  return { site, dir, board: site.board(dir) };
}

function hook(site, script) {
  writeFileSync(join(site.remote.bareDir, 'hooks/pre-receive'), `#!/bin/sh\n${script}\n`);
  chmodSync(join(site.remote.bareDir, 'hooks/pre-receive'), 0o755);
}

it('pops an unblocker first, from the fresh base, and frees the agent when it lands, though a push fails once', async () => {
  const title = '--upload-pack=touch pwned; $(touch pwned) \u001b[2J';
  const { site, dir } = await begin('old', { item: 'urgent', title, unblocker: true });
  const fresh = await site.toBase({ 'new.txt': 'new' });
  const popped = await site.cli(dir, 'pop', '--agent', 'ann');
  expect([popped.code, popped.stdout]).toEqual([0, `Item urgent: ${title.replace('\u001b', '\\u001b')}\n`]);
  expect([await site.git(dir, 'branch', '--show-current'), await site.git(dir, 'rev-parse', 'HEAD')]).toEqual([
    'ann/urgent',
    fresh,
  ]);

  const commit = await site.commit(dir, { 'a.txt': 'a' });
  await site.toBase({ 'newer.txt': 'newer' });
  hook(site, '[ -e failed ] || { touch failed; exit 1; }');
  expect(await site.cli(dir, 'land', '--agent', 'ann')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('warning: the branch is 1 commit behind trunk'),
  });
  expect([await site.onRemote('rev-parse', 'ann/urgent'), await site.git(dir, 'branch', '--show-current')]).toEqual([
    commit,
    'trunk',
  ]);
  expect((await site.items()).urgent).toMatchObject({ state: 'landed', commit });
  expect(JSON.parse((await site.cli(dir, 'pop', '--agent', 'ann', '--json')).stdout)).toMatchObject({
    item: 'old',
    branch: 'ann/old',
  });
  expect(await site.cli(await site.clone('bob'), 'pop', '--agent', 'bob')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching('No item'),
  });
  expect(existsSync(join(dir, 'pwned'))).toBe(false);
});

it('checks before it lands, and says what to do', async () => {
  const { site, dir, board } = await begin('1');
  const refusal = () => land(board, 'ann').catch(({ message }) => message);
  expect(await refusal()).toMatch('Take one with `wakeline pop`');
  await pop(board, 'ann');
  expect(await refusal()).toMatch('no commits for 1');
  writeFileSync(join(dir, 'shared.txt'), 'mine\n');
  expect(await refusal()).toMatch('uncommitted changes, to shared.txt');
  await site.commit(dir, {});
  await site.git(dir, 'switch', 'trunk');
  expect(await refusal()).toMatch('Run `git switch ann/1`');
  await pop(board, 'ann');
  await site.toBase({ 'shared.txt': 'theirs\n' });
  expect(await refusal()).toMatch('conflicts with trunk in shared.txt. Run `git merge origin/trunk`');
  expect(await site.states()).toEqual({ 1: 'working' });
});

it('leaves the agent idle if the branch cannot be made, and only warns if it cannot go back to the base', async () => {
  const { site, dir, board } = await begin('1');
  await site.git(dir, 'branch', 'ann');
  await expect(pop(board, 'ann')).rejects.toThrow('could not be made, so ann stays idle');
  expect((await site.items())[1]).toMatchObject({ state: 'ready', agent: null, attempts: 0 });
  await pop(board, 'bob');
  await site.git(dir, 'worktree', 'add', join(tempDir(), 'other'), 'trunk');
  await site.commit(dir, { 'a.txt': 'a' });
  await land(board, 'bob');
  expect([await site.states(), site.said]).toEqual([
    { 1: 'landed' },
    [expect.stringMatching('could not go back to trunk')],
  ]);
});

it('frees a stuck agent, and the next goes on from its commits; what the first does later is kept too', async () => {
  const { site, dir, board } = await begin('1');
  await pop(board, 'ann');
  const first = await site.commit(dir, { 'a.txt': 'a' });
  await forceFree(board, 'ann');
  const other = await site.clone('bob');
  await pop(site.board(other), 'bob');
  expect(await site.git(other, 'rev-parse', 'HEAD')).toBe(first);
  const late = await site.commit(dir, { 'b.txt': 'b' });
  await expect(land(board, 'ann')).rejects.toThrow('no longer holds 1');
  expect(await site.onRemote('for-each-ref', '--contains', late)).toMatch(`refs/archive/${site.id}/1/`);
});

it("gives a paused or failed agent no work, and lets an agent's token act only for that agent", async () => {
  const { site } = await begin('1');
  await dev.api.create('dozing', 'starting', 'running', 'paused');
  await dev.api.create('broken', 'failed');
  for (const agent of ['dozing', 'broken'])
    await expect(client.boards.pop(site.id, { agent })).rejects.toMatchObject({ reason: 'agent_unfit' });
  const own = new Client({ url: dev.url, token: (await client.tokens.create('cat', { role: 'agent' })).token });
  await expect(own.boards.pop(site.id, { agent: 'dog' })).rejects.toMatchObject({ code: 'forbidden' });
  expect(await pop(site.board(site.home, { client: own }), 'cat')).toMatchObject({ item: '1' });
  await expect(own.boards.release(site.id, { item: '1' })).rejects.toMatchObject({ code: 'forbidden' });
});

it('gives no item twice when 50 agents pop at once', async () => {
  const { site } = await begin(...Array.from({ length: 40 }, (_, at) => `i${at}`));
  const pops = Array.from({ length: 100 }, (_, at) => client.boards.pop(site.id, { agent: `a${at % 50}` }));
  const given = (await Promise.all(pops)).map(({ item }) => item);
  expect([new Set(given.filter(Boolean)).size, given.slice(50)]).toEqual([40, given.slice(0, 50)]);
});

it('prints the operations of a dry run, and does none', async () => {
  const { site, dir, board } = await begin('1', '2');
  await site.work(await site.clone('bob'), 'bob', 'done');
  const world = async () => [
    (await client.boards.configure(site.id)).revision,
    await site.onRemote('show-ref'),
    await site.git(dir, 'show-ref', '--head'),
    await site.git(dir, 'worktree', 'list'),
  ];
  async function dry(command, ...args) {
    const before = await world();
    const { code, stdout, stderr } = await site.cli(dir, command, '--dry-run', ...args);
    expect([code, stderr, await world()]).toEqual([0, '', before]);
    return stdout;
  }
  expect(await dry('pop', '--agent', 'ann')).toMatch(/git fetch.*git switch .* ann\/1/s);
  expect(await dry('work', '--agent', 'ann', '--', 'touch', 'x y')).toMatch(/worktree add.*touch 'x y'.*git .* push/s);
  await pop(board, 'ann');
  await site.commit(dir, { 'a.txt': 'a' });
  expect(await dry('land', '--agent', 'ann')).toMatch(/git push .*refs\/heads\/ann\/1.*git switch/s);
  expect(await dry('land', '--agent', 'ann', '--force-free')).toMatch('board release');
  expect(await dry('bundle', '--check', 'touch checked')).toMatch(
    /cherry-pick.*bundle\/done.*touch checked.*refs\/heads\/trunk/s,
  );
});

describe('wakeline work', () => {
  const work = (site, dir, script, ...flags) =>
    site.start(dir, 'work', '--agent', `w-${site.id}`, '--backoff-ms', 0, ...flags, '--', 'sh', '-c', script, 'sh');
  const reach = (site, item, state) =>
    until(async () => ((found) => found?.state === state && found)((await site.items())[item]));

  it('sets its worktree up once, waits on an empty board, and commits and lands what the program leaves', async () => {
    const { site, dir } = await begin();
    const marks = join(tempDir(), 'marks');
    const child = site.start(
      dir,
      'work',
      '--agent',
      'maker',
      '--setup',
      `echo set up >> ${marks}`,
      '--',
      'sh',
      '-c',
      'printf %s "$1" > "$WAKELINE_ITEM.txt"',
      'sh',
      '{prompt}',
    );
    await child.prints(/waits for work/);
    for (const item of ['1', '2']) await client.boards.add(site.id, { item, title: '-n $(id) $&', body: 'Two\nlines' });
    const { commit } = await reach(site, 2, 'landed');
    expect([await site.onRemote('show', `${commit}:2.txt`), readFileSync(marks, 'utf8')]).toEqual([
      'Item 2: -n $(id) $&\n\nTwo\nlines',
      'set up\n',
    ]);
    expect([(await client.agents.get('maker')).state, await site.git(dir, 'status', '--porcelain')]).toEqual([
      'running',
      '',
    ]);
    expect(await child.kill('SIGTERM')).toBe(0);
  });

  it('saves the changes and output of a program that fails or hangs, resumes from them, and parks the item after three attempts', async () => {
    const { site, dir } = await begin('1');
    const script =
      'cat > "try-$(ls | wc -l | tr -d " ").txt"; echo "it went wrong"; [ -e try-2.txt ] && [ ! -e try-3.txt ] && sleep 600; exit 3';
    const child = work(site, dir, script, '--timeout-ms', 1500);
    const { commit, attempts, failure } = await reach(site, 1, 'parked');
    expect([attempts, failure]).toEqual([3, 'The program failed: exit code 3\n\nit went wrong']);
    expect(await site.onRemote('show', `${commit}:try-3.txt`)).toMatch(
      /earlier attempt.*did not end within 1.5 s\n\nit went wrong/s,
    );
    await child.kill('SIGTERM');
  });

  it('loses no uncommitted change when it is killed, or stopped, and counts neither as an attempt', async () => {
    const { site, dir } = await begin('1');
    const pids = join(tempDir(), 'pids');
    const script = `echo more >> notes.txt; echo $$ >> ${pids}; sleep 600`;
    for (const [nth, signal] of ['SIGKILL', 'SIGTERM'].entries()) {
      const child = work(site, dir, script, '--ttl-ms', 3000);
      const pid = await until(() => readFileSync(pids, 'utf8').split('\n')[nth]);
      await child.kill(signal);
      await until(() => processState(pid) === 'gone');
    }
    const { commit, attempts } = await reach(site, 1, 'ready');
    expect([await site.onRemote('show', `${commit}:notes.txt`), attempts]).toEqual(['more\nmore', 0]);
  });

  it('stops, and blames no item, if the program cannot be started', async () => {
    const { site, dir } = await begin('1');
    expect(await site.cli(dir, 'work', '--agent', 'lost', '--', 'no-such-program')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching('could not be started'),
    });
    expect((await site.items())[1]).toMatchObject({ state: 'ready', attempts: 0 });
  });
});
