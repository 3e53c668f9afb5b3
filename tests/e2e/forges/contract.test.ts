import { inspect } from 'node:util';
import { until } from '@testing';
import { startGitea, startGitHub } from '@testing/forges/index';
import { Gitea } from '../../../libs/boards/src/forges/gitea.js';
import { GitHub } from '../../../libs/boards/src/forges/github.js';
import { onDisk, TEXT, Work } from './work.js';

describe.each([
  ['GitHub', startGitHub, GitHub],
  ['Gitea', startGitea, Gitea],
])('%s', (_, start, Forge) => {
  let worlds, world, forge, tracker, work;
  beforeAll(async () => {
    worlds = await start();
    world = await worlds.newWorld({ defaultBranch: 'release/next' });
    forge = new Forge(world.access);
    [tracker, work] = [forge.tracker, new Work(world)];
  });

  async function proposed(branch, options = {}, text = TEXT) {
    const proposal = work.push(branch, options);
    return { ...proposal, pull: await forge.propose(proposal, text) };
  }
  const tip = () => onDisk(world, 'rev-parse', world.defaultBranch);
  const stateOf = async ({ pull }) => (await world.pulls()).find(({ number }) => number === pull).state;

  describe('issues', () => {
    it('lists every open one, oldest first, across pages', async () => {
      const own = await worlds.newWorld();
      const first = await own.openIssue({ title: 'First', body: 'Text', labels: ['route:ready'], assigned: true });
      await own.closeIssue(await own.openIssue({ title: 'Closed' }));
      const rest = [];
      while (rest.length < (own.kind === 'github' ? 101 : 51)) rest.push(await own.openIssue({ title: 'More' }));

      expect(await new Forge(own.access).tracker.issues()).toEqual([
        { number: first, title: 'First', body: 'Text', open: true, labels: ['route:ready'], assigned: true },
        ...rest.map((number) => ({ number, title: 'More', body: '', open: true, labels: [], assigned: false })),
      ]);
    });

    it('opens and closes one, and sees it reopened', async () => {
      const number = await tracker.open({ title: 'é'.repeat(300), body: 'Why' });
      expect(await world.issues()).toContainEqual({
        number,
        title: 'é'.repeat(255),
        body: 'Why',
        open: true,
        labels: [],
      });
      await tracker.close(number);
      await tracker.close(number);
      expect([await world.issue(number), await tracker.issue(number)]).toMatchObject([
        { open: false },
        { open: false },
      ]);
      await world.reopenIssue(number);
      expect(await tracker.issue(number)).toMatchObject({ open: true });
    });

    it.each(['agent:one', 'a/b c?d#e%f{g}ü', '47'])('adds and removes the label %s, and no other', async (label) => {
      const number = await world.openIssue({ title: 'Labelled', labels: ['~kept'] });
      await Promise.all([tracker.addLabel(number, label), tracker.addLabel(number, label)]);
      expect((await world.issue(number)).labels).toEqual([label, '~kept']);
      await tracker.removeLabel(number, label);
      await tracker.removeLabel(number, label);
      expect((await world.issue(number)).labels).toEqual(['~kept']);
    });

    it('sees labels that people change', async () => {
      const number = await world.openIssue({ title: 'Labelled', labels: ['old'] });
      expect((await tracker.issue(number)).labels).toEqual(['old']);
      await world.label(number, 'new');
      await world.unlabel(number, 'old');
      expect((await tracker.issue(number)).labels).toEqual(['new']);
    });

    it('finds nothing for a deleted issue, and ignores changes to it', async () => {
      const number = await world.openIssue({ title: 'Doomed', labels: ['old'] });
      await world.deleteIssue(number);
      expect([await tracker.issue(number), await tracker.issue(9999)]).toEqual([undefined, undefined]);
      await tracker.addLabel(number, 'new');
      await tracker.removeLabel(number, 'old');
      await tracker.close(number);
    });
  });

  describe('pull requests', () => {
    it('opens one for a key, and finds it in any state, with its branch deleted or used again', async () => {
      const branch = 'bundle/1-2#ü+&%';
      const first = work.push(branch);
      expect(await forge.find(first)).toBeUndefined();
      const pull = await forge.propose(first, TEXT);
      expect(await new Forge(world.access).propose(first, TEXT)).toBe(pull);
      expect((await world.pulls()).filter((each) => each.branch === branch)).toEqual([
        {
          number: pull,
          branch,
          head: first.head,
          title: TEXT.title,
          body: expect.stringMatching(/^<!--.*-->\s+What it holds/),
          state: 'open',
        },
      ]);
      expect(await forge.standing(first)).toEqual({ state: 'open' });
      expect(await tracker.issue(pull)).toBeUndefined();
      expect((await tracker.issues()).map(({ number }) => number)).not.toContain(pull);
      await expect(forge.propose({ ...first, key: 'other' }, TEXT)).rejects.toMatchObject({ trouble: 'refused' });

      await world.closePull(pull);
      expect(await forge.standing(first)).toEqual({ state: 'closed' });
      await expect(forge.merge(first)).rejects.toMatchObject({ trouble: 'refused' });

      const second = work.push(branch);
      expect(await forge.find(second)).toBeUndefined();
      const next = await forge.propose(second, { ...TEXT, body: `It quotes <!-- wakeline:${first.key} -->` });
      expect([await forge.find(first), await forge.find(second)]).toEqual([pull, next]);
      await forge.withdraw(second);
      await forge.withdraw(second);
      expect(await stateOf({ pull: next })).toBe('closed');
      work.git('push', 'origin', `:refs/heads/${branch}`);
      expect([await forge.propose(first, TEXT), await forge.propose(second, TEXT)]).toEqual([pull, next]);
    });

    it('count as approved by the latest review of that commit from someone who may write', async () => {
      const proposal = await proposed('bundle/reviewed');
      const after = async (action, by?) => {
        await world[action](proposal.pull, by);
        return forge.isApproved(proposal);
      };
      expect(await forge.isApproved(proposal)).toBe(false);
      expect(await after('approve', 'reader')).toBe(false);
      expect(await after('approve')).toBe(true);
      expect(await after('requestChanges', 'reader')).toBe(true);
      expect(await after('requestChanges')).toBe(false);
      expect(await after('approve')).toBe(true);
      expect(await after('dismissReview')).toBe(false);
      expect(await after('approve')).toBe(true);

      const approved = { ...proposal };
      proposal.head = work.push(proposal.branch, { from: proposal.head }).head;
      expect(await forge.isApproved(proposal)).toBe(false);
      await expect(forge.merge(approved)).rejects.toMatchObject({ trouble: 'refused' });
      expect(await stateOf(proposal)).toBe('open');
      expect(await after('approve')).toBe(true);
    });

    it('merges one with the issues that it names, and refuses one that has begun to conflict', async () => {
      const issues = [await world.openIssue({ title: 'One' }), await world.openIssue({ title: 'Two' })];
      const body = issues.map((number) => `Closes #${number}`).join('\n');
      const winner = await proposed('bundle/winner', { file: 'same' }, { ...TEXT, body });
      const loser = await proposed('bundle/loser', { file: 'same' });

      const readOnly = new Forge(world.readOnlyAccess);
      const grant = expect.stringMatching(/Grant.*(Contents: read and write|write:repository)/);
      await expect(readOnly.merge(winner)).rejects.toMatchObject({ trouble: 'permission', message: grant });

      await forge.merge(winner);
      await forge.merge(winner);
      await forge.withdraw(winner);
      expect(await forge.standing(winner)).toEqual({ state: 'merged', commit: tip() });
      expect(onDisk(world, 'rev-parse', `${tip()}^2`)).toBe(winner.head);
      for (const number of issues) await until(async () => !(await world.issue(number)).open);
      await expect(forge.merge(loser)).rejects.toMatchObject({ trouble: 'refused' });
      expect(await forge.standing(loser)).toEqual({ state: 'open' });
    });

    it('notices a merge by hand', async () => {
      const proposal = await proposed('bundle/by-hand');
      await world.mergeByHand(proposal.pull);
      expect(await forge.standing({ ...proposal, pull: undefined })).toEqual({ state: 'merged', commit: tip() });
    });

    it.each([
      [['rebase', 'squash'], /^Write /],
      [['squash'], /^A bundle/],
    ])('merges where only %j is allowed', async (methods, subject) => {
      await world.allowMerges(methods);
      try {
        const proposal = await proposed(`bundle/${methods[0]}`);
        await forge.merge(proposal);
        expect(await forge.standing(proposal)).toEqual({ state: 'merged', commit: tip() });
        expect(onDisk(world, 'log', '-1', '--format=%s', tip())).toMatch(subject);
      } finally {
        await world.allowMerges(['merge', 'rebase', 'squash']);
      }
    });
  });

  it('combines the latest statuses of a commit, across pages', async () => {
    const commit = tip();
    expect(await forge.checks(commit)).toEqual({ state: 'none' });
    await world.setStatus(commit, 'pending');
    expect(await forge.checks(commit)).toEqual({ state: 'pending' });
    await world.setStatus(commit, 'failure', 'Two tests failed', 'unit');
    expect(await forge.checks(commit)).toEqual({
      state: 'failed',
      text: `unit failed\nTwo tests failed\nhttps://ci.example.com/${commit}`,
    });
    await world.setStatus(commit, 'success', '', 'unit');
    await world.setStatus(commit, 'success');
    expect(await forge.checks(commit)).toEqual({ state: 'passed' });

    const count = world.kind === 'github' ? 101 : 51;
    for (let i = 0; i < count; i++) await world.setStatus(commit, 'failure', '', `shard ${i}`);
    expect((await forge.checks(commit)).text.match(/shard \d+/g)).toHaveLength(count);
  });

  it('does not count a cancelled job as a failure, however the forge reports it', async () => {
    const { head } = work.push('cancelled');
    if (world.kind === 'github') await world.setCheckRun(head, { name: 'ci', conclusion: 'cancelled' });
    else await world.setStatus(head, 'failure', 'Has been cancelled');
    expect(await forge.checks(head)).toEqual({ state: 'pending', text: 'ci was cancelled, and must be run again' });
  });

  it('keeps archive refs', () => {
    work.git('commit', '--allow-empty', '--message=On no branch');
    work.git('push', 'origin', 'HEAD:refs/archive/agent/47');
    const other = new Work(world);
    other.git('fetch', 'origin', 'refs/archive/agent/47');
    expect(other.git('rev-parse', 'FETCH_HEAD')).toBe(work.git('rev-parse', 'HEAD'));
  });

  describe('access', () => {
    it('says what to grant to a token that only reads', async () => {
      const readOnly = new Forge(world.readOnlyAccess);
      const number = await world.openIssue({ title: 'Guarded', labels: ['old'] });
      expect(await readOnly.tracker.issue(number)).toMatchObject({ title: 'Guarded' });
      const lacks = (pattern) => ({
        name: 'ForgeError',
        trouble: 'permission',
        message: expect.stringMatching(pattern),
      });
      for (const write of [
        () => readOnly.tracker.addLabel(number, 'new'),
        () => readOnly.tracker.removeLabel(number, 'old'),
        () => readOnly.tracker.close(number),
        () => readOnly.tracker.open(TEXT),
      ]) {
        await expect(write()).rejects.toMatchObject(lacks(/Grant.*(Issues: read and write|write:issue)/));
      }
      const proposal = { key: 'key', branch: 'bundle/any', base: world.defaultBranch, head: tip() };
      await expect(readOnly.propose(proposal, TEXT)).rejects.toMatchObject(
        lacks(/Grant.*(Pull requests: read and write|write:repository)/),
      );
    });

    it.each(['secret-that-is-wrong', 'secret-that\nis-no-header'])(
      'keeps the token %j out of its errors',
      async (token) => {
        const error = await new Forge({ ...world.access, token }).tracker.issues().catch((thrown) => thrown);
        expect(error).toMatchObject({ name: 'ForgeError', ...(!token.includes('\n') && { trouble: 'permission' }) });
        expect(inspect(error)).not.toContain('secret-that');
      },
    );

    it('does not mistake a repository that it cannot see for a deleted issue', async () => {
      const hidden = new Forge({ ...world.access, repository: `${world.access.repository}-hidden` });
      await expect(hidden.tracker.issue(1)).rejects.toMatchObject({ trouble: 'permission' });
      await expect(hidden.tracker.removeLabel(1, 'old')).rejects.toMatchObject({ trouble: 'permission' });
    });
  });
});
