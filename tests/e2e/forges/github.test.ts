import { once } from 'node:events';
import { createServer } from 'node:http';
import { defer } from '@testing';
import { assertConforms, startGitHub } from '@testing/forges/index';
import { OpenApi } from '@testing/forges/github-openapi';
import { Gitea } from '../../../libs/boards/src/forges/gitea.js';
import { GitHub } from '../../../libs/boards/src/forges/github.js';
import { TEXT, Work } from './work.js';

const SECONDARY = { status: 403, headers: { 'retry-after': '1' }, message: 'You have exceeded a secondary rate limit' };

let worlds, world, forge;
beforeAll(async () => (worlds = await startGitHub()));
beforeEach(async () => {
  world = await worlds.newWorld();
  forge = new GitHub(world.access);
});

const sent = (method) => world.requests.filter((request) => request.method === method);
const statuses = (requests) => requests.map(({ status }) => status);

it('uses conditional reads, and still sees a new page after a full one', async () => {
  for (let i = 0; i < 100; i++) await world.openIssue({ title: `Issue ${i}` });
  const first = await forge.tracker.issues();
  expect(await forge.tracker.issues()).toEqual(first);
  await world.openIssue({ title: 'New' });
  expect(await forge.tracker.issues()).toEqual([...first, expect.objectContaining({ title: 'New' })]);
  expect(statuses(world.requests)).toEqual([200, 200, 304, 304, 304, 200]);
});

it('finds the issues before and after 100 labelled pull requests, and a pull request in one read', async () => {
  const labels = ['route:ready'];
  const older = await world.openIssue({ title: 'Older', labels });
  const work = new Work(world);
  const proposal = work.push('bundle/1');
  const pull = await forge.propose(proposal, TEXT);
  const branches = Array.from({ length: 100 }, (_, i) => `other-${i}`);
  work.git('push', 'origin', ...branches.map((branch) => `HEAD:refs/heads/${branch}`));
  for (const branch of branches) await world.openPull({ branch, title: branch, labels });
  const newer = await world.openIssue({ title: 'Newer', labels });

  expect((await forge.tracker.issues()).map(({ number }) => number)).toEqual([older, newer]);
  world.requests.length = 0;
  expect([await forge.find(proposal), world.requests.length]).toEqual([pull, 1]);
});

describe('rate limits', () => {
  it('delays every write, in order, for as long as a secondary limit asks', async () => {
    const number = await world.openIssue({ title: 'Labelled' });
    world.inject({ method: 'POST', ...SECONDARY });
    await Promise.all([forge.tracker.addLabel(number, 'one'), forge.tracker.close(number)]);
    expect(world.requests.map(({ method, status }) => `${method} ${status}`)).toEqual([
      'POST 403',
      'POST 200',
      'PATCH 200',
    ]);
    expect(world.requests[1].atMs - world.requests[0].atMs).toBeGreaterThanOrEqual(1000);
    expect(await world.issue(number)).toEqual({ open: false, labels: ['one'] });
  });

  it('does not wait for a spent quota, and sends nothing more until the quota is reset', async () => {
    const reset = String(Math.round(Date.now() / 1000) + 1800);
    world.inject({ status: 403, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset } });
    await expect(forge.tracker.issues()).rejects.toMatchObject({ trouble: 'unavailable' });
    await expect(forge.tracker.open(TEXT)).rejects.toMatchObject({ trouble: 'unavailable' });
    expect(world.requests).toHaveLength(1);
  });

  it('waits when the forge names no time, until its abort signal ends the wait', async () => {
    const stopping = new AbortController();
    world.inject({ ...SECONDARY, headers: {} });
    const { tracker } = new GitHub({ ...world.access, signal: stopping.signal });
    await expect(tracker.open(TEXT)).rejects.toMatchObject({ trouble: 'unavailable' });
    const waiting = tracker.issues();
    stopping.abort();
    await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
    expect(world.requests).toHaveLength(1);
  });
});

describe('failures', () => {
  it.each([
    ['is lost on its way', { when: 'before' }, 2],
    ['has its reply lost', { when: 'after' }, 1],
    ['takes effect, but gets a 502', { when: 'after', status: 502 }, 1],
    ['takes effect, but gets a rate limit', { when: 'after', ...SECONDARY }, 1],
  ])('opens one pull request when the request %s', async (_, fault, creates) => {
    world.inject({ method: 'POST', path: /pulls$/, ...fault });
    const number = await forge.propose(new Work(world).push('bundle/1'), TEXT);
    expect(await world.pulls()).toMatchObject([{ number }]);
    expect(sent('POST')).toHaveLength(creates);
  });

  it('does not open an issue again when the reply is lost', async () => {
    world.inject({ method: 'POST', when: 'after' });
    await expect(forge.tracker.open(TEXT)).rejects.toMatchObject({ trouble: 'unavailable' });
    expect(await world.issues()).toHaveLength(1);
  });

  it.each([
    ['its reply is lost', { when: 'after' }],
    [
      "the branch's rules bar merge commits",
      { status: 405, message: 'Merge commits are not allowed on this repository.' },
    ],
  ])('merges when %s', async (_, fault) => {
    const proposal = new Work(world).push('bundle/1');
    await forge.propose(proposal, TEXT);
    world.inject({ method: 'PUT', ...fault });
    await forge.merge(proposal);
    expect(await world.pulls()).toMatchObject([{ state: 'merged' }]);
  });

  it('gives up on a forge that stays down', async () => {
    world.inject({ status: 503, times: Infinity });
    await expect(forge.tracker.issues()).rejects.toMatchObject({ trouble: 'unavailable' });
    expect(world.requests).toHaveLength(3);
  });

  it('does not mistake a 404 for a removed label while the issue still has the label', async () => {
    const number = await world.openIssue({ title: 'Labelled', labels: ['old'] });
    world.inject({ method: 'DELETE', status: 404 });
    await expect(forge.tracker.removeLabel(number, 'old')).rejects.toMatchObject({ trouble: 'permission' });
  });

  it('finds nothing for an issue that was transferred', async () => {
    const number = await world.openIssue({ title: 'Moving' });
    await world.transferIssue(number);
    expect(await forge.tracker.issue(number)).toBeUndefined();
  });
});

it('works at an Enterprise URL', async () => {
  world = await worlds.newWorld({ enterprise: true });
  forge = new GitHub({ ...world.access, url: `${world.access.url}/` });
  const number = await forge.tracker.open(TEXT);
  expect(await forge.tracker.issues()).toMatchObject([{ number }]);
  expect(world.requests[0].path).toBe('/api/v3/repos/acme/widgets/issues');
});

it('combines check runs with statuses', async () => {
  const { head } = new Work(world).push('bundle/1');
  await world.setCheckRun(head, { name: 'docs', conclusion: 'skipped' });
  await world.setCheckRun(head, { name: 'build', conclusion: 'success' });
  expect(await forge.checks(head)).toEqual({ state: 'passed' });
  await world.setStatus(head, 'success');
  await world.setCheckRun(head, { name: 'test' });
  expect(await forge.checks(head)).toEqual({ state: 'pending' });
  await world.setCheckRun(head, { name: 'build', conclusion: 'timed_out', summary: 'It hung.' });
  expect(await forge.checks(head)).toEqual({
    state: 'failed',
    text: 'build failed\nIt hung.\nhttps://ci.example.com/runs/build',
  });

  world.inject({ path: /check-runs$/, status: 403 });
  const message = expect.stringMatching(/Checks: read.*classic token/);
  await expect(forge.checks(head)).rejects.toMatchObject({ trouble: 'permission', message });
});

it.each([
  ['a newer run of its workflow', [{ conclusion: 'failure' }, { suite: 2, conclusion: 'success' }], 'passed'],
  ['a newer failure', [{ conclusion: 'success' }, { suite: 2, conclusion: 'failure' }], 'failed'],
  ['a newer run in progress', [{ conclusion: 'failure' }, { suite: 2 }], 'pending'],
  ['a newer cancelled run', [{ conclusion: 'success' }, { suite: 2, conclusion: 'cancelled' }], 'pending'],
  ['another workflow', [{ conclusion: 'failure' }, { suite: 2, workflow: 2, conclusion: 'success' }], 'failed'],
  ['another app', [{ conclusion: 'failure' }, { suite: 2, app: 'other', conclusion: 'success' }], 'failed'],
  [
    "a newer run of an app's own",
    [
      { app: 'other', conclusion: 'cancelled' },
      { app: 'other', suite: 2, conclusion: 'success' },
    ],
    'passed',
  ],
])('counts the newest check run of each app, workflow and name, beside %s', async (_, runs, state) => {
  const { head } = new Work(world).push('bundle/1');
  for (const run of runs) await world.setCheckRun(head, { name: 'test', ...run });
  expect(await forge.checks(head)).toMatchObject({ state });
});

it('enqueues a pull request once, and never another head', async () => {
  await world.requireMergeQueue();
  const work = new Work(world);
  const stale = work.push('bundle/1');
  await forge.propose(stale, TEXT);
  const { head } = work.push('bundle/1', { from: stale.head });
  await expect(forge.merge(stale)).rejects.toMatchObject({ trouble: 'refused' });
  expect(await world.mergeQueue()).toEqual([]);
  expect([await forge.merge({ ...stale, head }), await forge.merge({ ...stale, head })]).toEqual(['queued', 'queued']);
  expect(await world.mergeQueue()).toHaveLength(1);
});

it.each([GitHub, Gitea])('sends nothing to the address in a redirect or a Link header, with %p', async (Forge) => {
  const elsewhere = { location: `${world.access.url}/repos/acme/widgets/issues` };
  const server = createServer(({ url }, response) => {
    if (url.includes('/moved/')) return response.writeHead(307, elsewhere).end();
    const number = Number(new URL(url, world.access.url).searchParams.get('page'));
    const link = number === 1 ? { link: `<${elsewhere.location}>; rel="next"` } : {};
    response.writeHead(200, { 'content-type': 'application/json', ...link }).end(JSON.stringify([{ number }]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  const access = { ...world.access, url: `http://127.0.0.1:${server.address().port}` };

  expect(await new Forge(access).tracker.issues()).toMatchObject([{ number: 1 }, { number: 2 }]);
  await expect(new Forge({ ...access, repository: 'acme/moved' }).tracker.issues()).rejects.toThrow(/Redirects/);
  expect(world.requests).toEqual([]);
});

describe('the OpenAPI check', () => {
  it.each([
    ['GET', '/nowhere', undefined, /no such operation/],
    ['GET', '/issues?limit=5', undefined, /limit is not described/],
    ['GET', '/pulls?state=merged', undefined, /state must be equal/],
    ['GET', '/issues/first', undefined, /issue_number must be integer/],
    ['POST', '/pulls', { head: 'a' }, /required property 'base'/],
    ['PUT', '/pulls/1/merge', { head_sha: 'a' }, /head_sha is not described/],
  ])('fails the request %s %s', async (method, path, body, complaint) => {
    await fetch(`${world.access.url}/repos/acme/widgets${path}`, { method, body: JSON.stringify(body) });
    expect(assertConforms).toThrow(complaint);
  });

  it("fails a GraphQL request that violates GitHub's schema", async () => {
    const body = JSON.stringify({
      query: '{ repository(owner: "acme", name: "widgets") { pullRequest(number: 1) { queued } } }',
    });
    await fetch(`${world.access.url}/graphql`, {
      method: 'POST',
      headers: { authorization: `token ${world.access.token}` },
      body,
    });
    expect(assertConforms).toThrow(/Cannot query field "queued"/);
  });

  it('fails a reply that the server sends', async () => {
    const { head } = new Work(world).push('bundle/1');
    await world.setCheckRun(head, { name: 'build', conclusion: 'splendid' });
    await expect(forge.checks(head)).rejects.toThrow();
    expect(assertConforms).toThrow(/conclusion must be equal/);
  });

  it('fails a reply with a status, a type or a field that is not described', async () => {
    const openApi = await OpenApi.load();
    const operation = openApi.checkRequest('GET', '/repos/a/b/pulls/1', new URLSearchParams(), undefined);
    expect(() => openApi.completeReply(operation, 201, {})).toThrow(/201 is not described/);
    expect(() => openApi.completeReply(operation, 200, { merged: 'yes' })).toThrow(/merged must be boolean/);
    expect(() => openApi.completeReply(operation, 200, { head: { commit: '' } })).toThrow(/commit is not described/);
  });
});
