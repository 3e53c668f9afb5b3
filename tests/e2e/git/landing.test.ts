import { chmodSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { processState, startDev, tempDir, until, wakeline } from '@testing';
import { Site } from '@testing/site';
import { forceFree, land, pop, work } from '@wakeline/boards';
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

const boardCli = (site, dir, verb, ...args) =>
  wakeline(['board', verb, site.id, ...args], { ...site.env, WAKELINE_URL: dev.url }, dir).result();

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

it('refuses to land work that is not ready, and says what to do', async () => {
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

it('leaves the agent idle if the branch cannot be created, and only warns if it cannot switch back to the base', async () => {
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

it('frees a stuck agent, continues from its commits with the next agent, and keeps what the first does later', async () => {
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

it('continues from the commits that a late `land` has kept, but not from those of an earlier item with that id', async () => {
  const { site, dir, board } = await begin('1');
  await pop(board, 'ann');
  await client.boards.release(site.id, { agent: 'ann' });
  const late = await site.commit(dir, { 'a.txt': 'a' });
  await expect(land(board, 'ann')).rejects.toThrow('`wakeline pop --item 1`');
  await pop(board, 'ann', '1');
  expect(await land(board, 'ann')).toMatchObject({ commit: late });
  await client.boards.remove(site.id, { item: '1' });
  await client.boards.add(site.id, { item: '1', title: 'Another' });
  await pop(board, 'ann');
  expect(await site.git(dir, 'rev-parse', 'HEAD')).toBe(await site.onRemote('rev-parse', 'trunk'));
});

it("pushes the clone's commits on `board release`, and warns when there is no clone to look at", async () => {
  const { site, dir, board } = await begin('1');
  await pop(board, 'ann');
  const commit = await site.commit(dir, { 'a.txt': 'a' });
  expect(await boardCli(site, dir, 'release', '--agent', 'ann')).toMatchObject({ code: 0 });
  expect([(await site.items())[1], await site.onRemote('rev-parse', 'ann/1')]).toMatchObject([
    { state: 'ready', commit },
    commit,
  ]);
  await pop(board, 'ann');
  expect(await boardCli(site, tempDir(), 'release', '--item', '1')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching("any other commits stay in ann's clone"),
  });
});

it('refuses an agent whose branches could not be created, before it takes an item', async () => {
  const { site, dir, board } = await begin('1');
  await site.onRemote('branch', 'dev', 'trunk');
  await site.git(dir, 'branch', 'mine');
  const { revision } = await client.boards.get(site.id);
  const loop = (agent) => work({ ...board.options, agent }, AbortSignal.abort());
  await expect(pop(board, 'dev')).rejects.toThrow('origin has a branch dev');
  await expect(pop(board, 'bundle')).rejects.toThrow("are the bundler's");
  await expect(loop('dev')).rejects.toThrow('origin has a branch dev');
  await expect(loop('mine')).rejects.toThrow('This clone has a branch mine');
  expect((await client.boards.get(site.id)).revision).toBe(revision);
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

it("keeps the password in origin's address out of an error", async () => {
  const { site, dir } = await begin('1');
  // Git itself hides the password in its errors for HTTP, but not for other kinds of address.
  await site.git(dir, 'remote', 'set-url', 'origin', 'file://ann:hunter2@nowhere/app.git');
  await site.git(dir, 'config', 'remote.origin.uploadpack', 'echo "no way to $(git remote get-url origin)" >&2; false');
  const { code, stderr } = await site.cli(dir, 'pop', '--agent', 'ann');
  expect([code, stderr]).toEqual([1, expect.stringContaining('no way to file://nowhere/app.git')]);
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
    const { code, stdout, stderr } = await (command === 'board'
      ? boardCli(site, dir, ...args, '--dry-run')
      : site.cli(dir, command, '--dry-run', ...args));
    expect([code, stderr, await world()]).toEqual([0, '', before]);
    return stdout;
  }
  expect(await dry('pop', '--agent', 'ann')).toMatch(/git fetch.*git switch .* ann\/1/s);
  expect(await dry('work', '--agent', 'ann', '--', 'touch', 'x y')).toMatch(/worktree add.*touch 'x y'.*git .* push/s);
  await pop(board, 'ann');
  await site.commit(dir, { 'a.txt': 'a' });
  expect(await dry('land', '--agent', 'ann')).toMatch(/git push .*refs\/heads\/ann\/1.*git switch/s);
  expect(await dry('land', '--agent', 'ann', '--force-free')).toMatch('board release');
  expect(await dry('board', 'add', '--item', '3', '--title', 'More')).toBe('board add {"item":"3","title":"More"}\n');
  expect(await dry('board', 'release', '--agent', 'ann')).toMatch(/git push .*ann\/1.*board release/s);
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
    // The program's input ends only once the watchdog knows of the program.
    const script = `cat >/dev/null; echo more >> notes.txt; echo $$ >> ${pids}; sleep 600`;
    for (const [nth, signal] of ['SIGKILL', 'SIGTERM'].entries()) {
      const child = work(site, dir, script, '--ttl-ms', 3000);
      const pid = await until(() => readFileSync(pids, 'utf8').split('\n')[nth]);
      await child.kill(signal);
      await until(() => processState(pid) === 'gone');
    }
    const { commit, attempts } = await reach(site, 1, 'ready');
    expect([await site.onRemote('show', `${commit}:notes.txt`), attempts]).toEqual(['more\nmore', 0]);
  });

  it('finds an origin that is a relative path, from its worktree too', async () => {
    const { site, dir } = await begin('1');
    await site.git(dir, 'remote', 'set-url', 'origin', relative(dir, site.remote.bareDir));
    work(site, dir, 'echo done > 1.txt');
    expect(await site.onRemote('show', `${(await reach(site, 1, 'landed')).commit}:1.txt`)).toBe('done');
  });

  it('stops, and blames no item, if the program cannot be started', async () => {
    const { site, dir } = await begin('1');
    expect(await site.cli(dir, 'work', '--agent', 'lost', '--', 'no-such-program')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching('could not be started.*runs in the worktree'),
    });
    expect((await site.items())[1]).toMatchObject({ state: 'ready', attempts: 0 });
  });
});

describe('the loop of `work`', () => {
  /** Runs the loop of `work` in this process, until the board has no item that is ready or held. */
  async function drain(site, dir, script, more = {}) {
    const stop = new AbortController();
    const options = { ...site.board(dir).options, agent: 'ann', backoffMs: 0, mayPop: () => true, ...more };
    const say = (message) => (site.said.push(message), /waits for work/.test(message) && stop.abort());
    await work({ ...options, say, program: ['sh', '-c', script] }, stop.signal);
    return site.items();
  }
  const filesOf = async (site, { commit }) => (await site.onRemote('ls-tree', '--name-only', commit)).split('\n');

  it('keeps work that the remote refuses in the clone, also from before a restart, and continues without it', async () => {
    const { site, dir, board } = await begin('1');
    await pop(board, 'ann');
    await site.commit(dir, { 'secret.txt': 'secret' });
    await site.git(dir, 'switch', 'trunk');
    hook(site, 'while read a b c; do git cat-file -e $b:secret.txt && { echo No secrets; exit 1; }; done; exit 0');
    const { 1: item } = await drain(site, dir, 'cat > told.txt');
    expect([item.state, item.attempts, await filesOf(site, item)]).toEqual(['landed', 1, ['shared.txt', 'told.txt']]);
    const [, ref] = /clone as (\S+): .*No secrets/s.exec(await site.onRemote('show', `${item.commit}:told.txt`));
    expect(await site.git(dir, 'show', `${ref}:secret.txt`)).toBe('secret');
  });

  it('waits out an outage of the remote, and does not run the program again', async () => {
    const { site, dir } = await begin('1');
    const { bareDir } = site.remote;
    const after = () =>
      site.said.at(-1)?.includes('delivered again') &&
      (site.said.push(''), renameSync(`${bareDir}/away`, `${bareDir}/HEAD`));
    const { 1: item } = await drain(site, dir, `touch a.txt; mv ${bareDir}/HEAD ${bareDir}/away`, { after });
    expect(item).toMatchObject({ state: 'landed', attempts: 0 });
  });

  it('sets aside a nested repository, and a worktree in which git cannot commit, and continues', async () => {
    const { site, dir } = await begin('1');
    const script = `case $(cat) in
      *"could not be committed"*) test -e made && echo 3 > third.txt ;;
      *"git repository"*) echo 2 > second.txt; touch "$(git rev-parse --git-dir)/index.lock" ;;
      *) echo 1 > first.txt; git init -q sub; echo inner > sub/inner.txt ;;
    esac`;
    const { 1: item } = await drain(site, dir, script, { setup: 'touch made' });
    expect([item.state, await filesOf(site, item)]).toEqual(['landed', ['first.txt', 'shared.txt', 'third.txt']]);
    const [nested, worktree] = site.said.flatMap((line) => /kept in (\S+)[.:] /.exec(line)?.[1] ?? []);
    const kept = [join(nested, 'sub/inner.txt'), join(worktree, 'second.txt')];
    expect(kept.map((path) => readFileSync(path, 'utf8'))).toEqual(['inner\n', '2\n']);
  });

  it("does not land a failed attempt's work when the next attempt changes nothing", async () => {
    const { site, dir } = await begin('1');
    const { 1: item } = await drain(site, dir, 'test -e half.txt || { touch half.txt; exit 1; }');
    expect(item).toMatchObject({ state: 'parked', failure: 'The program changed nothing' });
  });

  it("commits none of the setup's files, whoever commits, and runs none of the clone's hooks", async () => {
    const { site, dir } = await begin('1', '2');
    writeFileSync(join(dir, '.git/hooks/pre-push'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    site.env.XDG_CONFIG_HOME = tempDir();
    const ignore = 'mkdir "$XDG_CONFIG_HOME/git"; echo "*.swp" > "$XDG_CONFIG_HOME/git/ignore"';
    const setup = `${ignore}; mkdir deps; touch deps/a '[a] b'; echo more >> shared.txt`;
    const own = 'if [ $WAKELINE_ITEM = 2 ]; then git add --all && git commit -qm Mine; fi';
    const items = await drain(site, dir, `test -e deps/a && touch new.txt new.swp && ${own}`, { setup });
    for (const { commit } of Object.values(items))
      expect(await site.onRemote('diff', '--name-only', 'trunk', commit)).toBe('new.txt');
    expect(site.said).toContain("the setup's changes to tracked files are undone: shared.txt");
  });
});
