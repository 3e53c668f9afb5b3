import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startDev, tempDir } from '@testing';
import { Site } from '@testing/site';
import { land, pop, work } from '@wakeline/boards';
import { Client } from '@wakeline/sdk';

const dev = await startDev();
const client = new Client({ url: dev.url });

const SUBMODULES = 'git submodule update --init';
const WRITE = 'echo done > $WAKELINE_ITEM.txt';
const COMMIT_ALL = 'git add --all && git commit -qm Mine';

/** A board, and an agent's clone. Git may clone submodules from folders. */
async function begin() {
  const site = await Site.open(client, dev.url);
  site.env.GIT_CONFIG_GLOBAL = join(tempDir(), 'gitconfig');
  writeFileSync(site.env.GIT_CONFIG_GLOBAL, '[protocol "file"]\nallow = always\n');
  const [dir, person] = [await site.clone('ann'), await site.clone('person')];
  const shell = (cwd, script) => site.git(cwd, '-c', `alias.run=!${script}`, 'run');
  return {
    site,
    dir,
    shell,
    /** A person runs a script in a clone, and pushes what it has staged to the base. */
    onBase: (script) => shell(person, `git pull -q && ${script} && git commit -qm Change && git push -q`),
    /** Adds an item, and runs the agent until nothing is ready. */
    async attempt(item, script, setup, more) {
      await client.boards.add(site.id, { item, title: `Do ${item}` });
      const stop = new AbortController();
      const say = (message) => (site.said.push(message), /waits for work/.test(message) && stop.abort());
      const options = { ...site.board(dir).options, agent: 'ann', backoffMs: 0, mayPop: () => true };
      await work({ ...options, ...more, say, setup, program: ['sh', '-c', script] }, stop.signal);
      return (await site.items())[item];
    },
    changedBy: async ({ commit }) => (await site.onRemote('diff', '--name-only', `trunk...${commit}`)).split('\n'),
  };
}

/** Like `begin`, with the submodule `lib` on the base. */
async function beginWithSubmodule() {
  const begun = await begin();
  const library = tempDir();
  const commitInLibrary = (text) =>
    begun.shell(
      library,
      `echo ${text} > lib.txt && git add . && git -c user.name=a -c user.email=a@example.com commit -qm ${text}`,
    );
  await begun.site.git(library, 'init');
  await commitInLibrary('one');
  await begun.onBase(`git submodule add -q ${library} lib`);
  async function moveSubmodule(text = 'two') {
    await commitInLibrary(text);
    await begun.onBase('git submodule update -q --remote && git add lib');
    return begun.site.onRemote('rev-parse', 'trunk:lib');
  }
  return { ...begun, library, commitInLibrary, moveSubmodule };
}

describe('a submodule', () => {
  it('stays where a person has moved it on the base, and the program sees it there', async () => {
    const { site, attempt, moveSubmodule, changedBy } = await beginWithSubmodule();
    await attempt('1', WRITE, SUBMODULES);
    const moved = await moveSubmodule();
    expect(await changedBy(await attempt('2', 'cp lib/lib.txt 2.txt', SUBMODULES))).toEqual(['2.txt']);
    await site.bundle();
    expect([await site.onRemote('rev-parse', 'trunk:lib'), await site.onRemote('show', 'trunk:2.txt')]).toEqual([
      moved,
      'two',
    ]);
  });

  it("is not moved back by the program's own commit, when it can't be updated or the program merges the base", async () => {
    const { site, library, attempt, moveSubmodule, changedBy } = await beginWithSubmodule();
    await attempt('1', WRITE, SUBMODULES);
    await moveSubmodule();
    renameSync(join(library, '.git'), join(library, 'away'));
    expect(await changedBy(await attempt('2', `${WRITE} && ${COMMIT_ALL}`, SUBMODULES))).toEqual(['2.txt']);
    expect(site.said).toContainEqual(expect.stringMatching('the submodule lib could not be updated'));

    renameSync(join(library, 'away'), join(library, '.git'));
    const before = await site.onRemote('rev-parse', 'trunk');
    await moveSubmodule('three');
    const after = await site.onRemote('rev-parse', 'trunk');
    await site.onRemote('update-ref', 'refs/heads/trunk', before);
    const baseMoves = `git --git-dir=${site.remote.bareDir} update-ref refs/heads/trunk ${after}`;
    const merging = await attempt(
      '3',
      `${baseMoves} && git pull -q --no-rebase origin trunk && ${WRITE} && ${COMMIT_ALL}`,
      SUBMODULES,
    );
    expect([merging.state, await changedBy(merging)]).toEqual(['landed', ['3.txt']]);
  });

  it('counts as work when the program moves it, and is kept but fails the attempt when the program edits within it', async () => {
    const { site, dir, attempt, commitInLibrary, changedBy } = await beginWithSubmodule();
    await attempt('1', `${WRITE} && touch lib/built.o`, SUBMODULES);
    await commitInLibrary('two');
    expect(await changedBy(await attempt('2', 'git submodule update --remote', SUBMODULES))).toEqual(['lib']);
    const edits = `grep -q "came back" || echo patched > lib/lib.txt; cat lib/lib.txt > 3.txt`;
    const item = await attempt('3', edits, SUBMODULES);
    expect([item.state, item.attempts, await changedBy(item)]).toEqual(['landed', 1, ['3.txt']]);
    const [, ref] = /submodule lib .* kept there as (\S+)/.exec(item.failure);
    expect(await site.git(join(dir, '.wakeline/work', site.id, 'ann/lib'), 'show', `${ref}:lib.txt`)).toBe('patched');
  });

  it('is not mistaken for a repository that the program has created, once the base has dropped it', async () => {
    const { attempt, onBase, changedBy } = await beginWithSubmodule();
    await attempt('1', WRITE, SUBMODULES);
    await onBase('git rm -q lib');
    const item = await attempt('2', `${WRITE} && ${COMMIT_ALL}`, SUBMODULES);
    expect([item.attempts, await changedBy(item)]).toEqual([0, ['2.txt']]);
  });

  it("follows `pop` and `land` in a person's own clone", async () => {
    const { site, dir, shell, moveSubmodule, changedBy } = await beginWithSubmodule();
    await shell(dir, `git pull -q && ${SUBMODULES}`);
    await moveSubmodule();
    await site.work(dir, 'ann', '1');
    expect(await changedBy((await site.items())[1])).toEqual(['1.txt']);
  });
});

describe.each([
  ['line endings that go against .gitattributes', 'printf "a\\r\\n" > odd.txt', '*.txt text', ''],
  ['a file that was committed past a filter', 'echo Output > odd.txt', '*.txt filter=strip', 'sed /Output/d'],
])('with %s', (_, write, attributes, filter) => {
  async function beginOdd() {
    const begun = await begin();
    await begun.onBase(
      `${write} && git add odd.txt && echo "${attributes}" > .gitattributes && git add .gitattributes`,
    );
    if (filter) await begun.site.git(begun.dir, 'config', 'filter.strip.clean', filter);
    return begun;
  }

  it('commits that file only if the program has changed it', async () => {
    const { attempt, changedBy } = await beginOdd();
    expect(await changedBy(await attempt('1', `${WRITE} && ${COMMIT_ALL}`))).toEqual(['1.txt']);
    expect(await changedBy(await attempt('2', `${WRITE} && touch odd.txt`))).toEqual(['2.txt']);
    expect(await changedBy(await attempt('3', 'echo more >> odd.txt'))).toEqual(['odd.txt']);
    expect(await changedBy(await attempt('4', 'git add --renormalize odd.txt'))).toEqual(['odd.txt']);
  });

  it('lets a person pop and land', async () => {
    const { site, dir, shell } = await beginOdd();
    await client.boards.add(site.id, { item: '1', title: 'Do 1' });
    await shell(dir, 'git pull -q && touch -t 202001010000 odd.txt');
    await pop(site.board(dir), 'ann');
    await shell(dir, 'echo done > 1.txt && git add 1.txt && git commit -qm Mine && touch -t 202101010000 odd.txt');
    expect(await land(site.board(dir), 'ann')).toMatchObject({ state: 'landed' });
  });
});

it('writes files again when the base changes their line endings', async () => {
  const { site, attempt, onBase } = await begin();
  await onBase('echo "*.txt eol=crlf" > .gitattributes && echo old > old.txt && git add .');
  await attempt('1', 'true > 1.md');
  await onBase('git rm -q .gitattributes');
  const { commit } = await attempt('2', 'echo new >> old.txt');
  expect(await site.onRemote('show', `${commit}:old.txt`)).toBe('old\nnew');
});

it('counts a change of file mode as work only if the program made it', async () => {
  const { attempt, changedBy } = await begin();
  const setup = 'chmod +x shared.txt';
  expect(await changedBy(await attempt('1', WRITE, setup))).toEqual(['1.txt']);
  expect(await changedBy(await attempt('2', 'chmod +x shared.txt', setup))).toEqual(['shared.txt']);
});

it('leaves out the files of the setup or an earlier item, however .gitignore changes, and commits new files beside them', async () => {
  const { site, attempt, onBase, changedBy } = await begin();
  await onBase('printf "deps\\n!*.conf\\n" > .gitignore && git add .');
  const setup = 'mkdir deps config && touch deps/a config/local.json local.conf';
  const first = await attempt('1', 'echo cache >> .gitignore && touch cache config/new.json', setup);
  expect(await changedBy(first)).toEqual(['.gitignore', 'config/new.json']);
  await onBase('echo "!*.conf" > .gitignore && git add .');
  const second = await attempt('2', `test -e deps/a -a -e local.conf && ${WRITE} && ${COMMIT_ALL}`, setup);
  expect(await changedBy(second)).toEqual(['2.txt']);
  const [, aside] = /is moved to (\S+): cache/.exec(site.said.join('\n'));
  expect(existsSync(join(aside, 'cache'))).toBe(true);
});

describe("among the setup's files", () => {
  const setup = 'mkdir many && (cd many && touch $(seq 250) && ln -s 1 link) && echo made | tee made.txt >> shared.txt';

  it('commits what the program edits or adds, and gives the next item what the setup made', async () => {
    const { site, attempt, changedBy } = await begin();
    const edits = 'echo mine | tee -a made.txt shared.txt many/7 > many/new';
    const first = await attempt('1', `${edits} && ${COMMIT_ALL}`, setup);
    expect(await changedBy(first)).toEqual(['made.txt', 'many/7', 'many/new', 'shared.txt']);
    expect(await site.onRemote('show', `${first.commit}:made.txt`)).toBe('made\nmine');

    const second = await attempt('2', 'test -e many/7 -a ! -e many/new && cat made.txt many/7 > 2.txt', setup);
    expect(await changedBy(second)).toEqual(['2.txt']);
    expect(await site.onRemote('show', `${second.commit}:2.txt`)).toBe('made');
    expect(await changedBy(await attempt('3', 'echo only > many/8', setup))).toEqual(['many/8']);
  });

  it('commits no file that is rewritten unchanged, is ignored, or only stops being ignored', async () => {
    const { attempt, onBase, changedBy } = await begin();
    await onBase('printf "deps\\ncache\\n" > .gitignore && git add .');
    const script = `rm -r many && ${setup} && echo new > deps/a && echo deps > .gitignore`;
    const item = await attempt('1', script, `${setup} && mkdir deps cache && touch deps/a cache/a`);
    expect(await changedBy(item)).toEqual(['.gitignore', 'shared.txt']);
  });

  it('fails the attempt that edits a repository which the setup cloned, and says where the edit is', async () => {
    const { site, attempt, changedBy } = await begin();
    const script = 'grep -q "came back" || echo patched > vendor/shared.txt; cat vendor/shared.txt >> 1.txt';
    const item = await attempt('1', script, `git clone -q ${site.remote.bareDir} vendor`);
    expect([item.state, item.attempts, await changedBy(item)]).toEqual(['landed', 1, ['1.txt']]);
    const [, worktree] = /It wrote vendor\/shared.txt.* stay in (\S+)/.exec(item.failure);
    expect(readFileSync(join(worktree, 'vendor/shared.txt'), 'utf8')).toBe('patched\n');
  });
});

it('does not count leftover files as work after it dies between two items', async () => {
  const { attempt, changedBy } = await begin();
  await attempt('1', 'echo cache > .gitignore && touch cache');
  await new Promise((resolve) => {
    const after = (call) => call === 'git switch' && new Promise(() => resolve());
    void attempt('2', WRITE, undefined, { after });
  });
  expect(await changedBy(await attempt('2', WRITE))).toEqual(['2.txt']);
});

it('pushes the files of Git LFS, and not only their pointers', async () => {
  const { site, dir, attempt, onBase } = await begin();
  await site.git(dir, 'lfs', 'install', '--skip-repo');
  await onBase('git lfs track "*.bin" && git add .gitattributes');
  expect(await attempt('1', 'echo large > 1.bin')).toMatchObject({ state: 'landed', attempts: 0 });
  await site.bundle();
  expect(readFileSync(join(await site.clone('reader'), '1.bin'), 'utf8')).toBe('large\n');
});

it('counts a failed attempt once, if its report arrives again during the next attempt', async () => {
  const { site, attempt } = await begin();
  const reports = [];
  const repeating = new Client({ url: dev.url });
  repeating.command = async (kind, id, verb, input, options) => {
    if (verb === 'release') reports.push(input);
    if (verb === 'land') await client.boards.release(site.id, reports[0]);
    return client.command(kind, id, verb, input, options);
  };
  const item = await attempt('1', `grep -q "came back" && ${WRITE}`, undefined, { client: repeating });
  expect([item.state, item.attempts]).toEqual(['landed', 1]);
});

it("keeps each attempt's reason, and tells the next attempt all of them", async () => {
  const { site, attempt } = await begin();
  await attempt('1', 'echo bad > 1.txt');
  await site.bundle();
  const prompts = tempDir();
  await attempt('2', `cat > ${prompts}/$WAKELINE_ITEM; [ $WAKELINE_ITEM = 1 ] || ${WRITE}`);
  expect(readFileSync(join(prompts, '1'), 'utf8')).toMatch(/The check failed.*is bad.*changed nothing/s);
  expect((await site.items())[1].failures).toMatchObject([
    { agent: 'ann', reason: expect.stringMatching('is bad') },
    { reason: 'The program changed nothing' },
    { reason: 'The program changed nothing' },
  ]);
});
