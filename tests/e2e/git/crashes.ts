import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@wakeline/sdk';
import { defer } from '../../support/scope.js';
import type { Site } from '../../support/site.js';
import { playForge } from './fleet.js';

const HEARTBEAT_MS = 4000;
/**
 * A death after a read leaves what a death before it does, so each pair of a read and the call before it is tried once.
 * With `EVERY_CALL=1` each read is tried at each step too, which takes ten times as long.
 */
const READ =
  /^git (config|for-each-ref|log|ls-remote|merge-base|remote|rev-list|rev-parse|-c)$| (checks|find|isApproved|issues?|standing)$/;

/** A bundler is cut off for good after a call, and so does none of its own cleaning up. It gives those calls. */
async function killAgainAndAgain(site: Site, afterEach: () => Promise<void>): Promise<Set<string>> {
  const { client, id, world } = site;
  const [tried, killedAfter, judged] = [new Set<string>(), new Set<string>(), new Set<string>()];
  // A lease's timer goes on until a heartbeat is refused, which needs the server.
  defer(() => sleep(HEARTBEAT_MS));
  for (let bundlers = 0; ; bundlers++) {
    const { revision } = await client.boards.configure(id);
    // Each bundler has added a claim and a resignation.
    const state = JSON.stringify([
      revision - 2 * bundlers,
      await site.onRemote('show-ref'),
      await world?.pulls(),
      await world?.issues(),
    ]);
    let [calls, previous, commanded] = [0, '', false];
    const command: Client['command'] = (...args) => ((commanded = true), client.command(...args));
    const died = await new Promise<string | undefined>((resolve, reject) => {
      const after = (call: string): Promise<never> | undefined => {
        const mere = READ.test(call) && !commanded && !process.env.EVERY_CALL;
        const place = mere ? `${previous}, ${call}` : `${state} ${calls} ${call}`;
        [calls, previous, commanded] = [calls + 1, call, false];
        return tried.has(place) ? undefined : new Promise(() => (tried.add(place), resolve(call)));
      };
      const watched = Object.assign(Object.create(client) as Client, { command });
      site.bundle({ after, client: watched }).then(() => resolve(undefined), reject);
    });
    if (died) {
      killedAfter.add(died);
      const claims = await client.boards.events(id, { type: 'wakeline.board.claimed.v1', newestFirst: true, limit: 1 });
      await client.boards.resign(id, { lease: claims.items[0]?.event.id ?? '' });
    } else if ((await client.boards.get(id)).bundled === 0) return killedAfter;
    else await playForge(site, judged);
    await afterEach();
  }
}

/** A good item and a bad one go through a bundle, a split, a merge and a rejection, under bundlers that keep dying. */
export async function crashAfterEachCall(site: Site): Promise<void> {
  const { client, id, world } = site;
  const dir = await site.clone('ann');
  const items = world
    ? [
        await world.openIssue({ title: 'Good', labels: ['route:ready'] }),
        await world.openIssue({ title: 'Bad', labels: ['route:ready'] }),
      ].map(String)
    : ['1', '2'];
  if (world) await site.bundle();
  const commits = [
    await site.work(dir, 'ann', items[0] ?? ''),
    await site.work(dir, 'ann', items[1] ?? '', { 'bad.txt': 'bad' }),
  ];
  const killedAfter = await killAgainAndAgain(site, async () => {
    for (const commit of commits) assert.notEqual(await site.onRemote('for-each-ref', '--contains', commit), '');
  });
  const wanted = [
    'git push',
    'git cherry-pick',
    'git worktree',
    ...(world ? ['propose', 'merge', 'withdraw', 'close', 'removeLabel'].map((call) => `${world.kind} ${call}`) : []),
  ];
  assert.deepEqual(
    wanted.filter((operation) => !killedAfter.has(operation)),
    [],
  );
  assert.deepEqual(
    Object.values(await site.items()).map(({ state, attempts }) => [state, attempts]),
    [
      ['merged', 0],
      ['ready', 1],
    ],
  );
  assert.deepEqual(
    Array.from((await client.boards.bundles(id)).items, ({ state }) => state),
    ['split', 'merged', 'rejected'],
  );
  assert.deepEqual(
    (await site.branches()).filter((name) => name.includes('/')),
    [`ann/${items[1]}`],
  );
  assert.equal(
    (await site.onRemote('log', '--format=%s', site.remote.defaultBranch)).split(`Write ${items[0]}.txt`).length,
    2,
  );
  assert.equal((await site.git(site.home, 'worktree', 'list')).split('\n').length, 1);
  if (world)
    assert.deepEqual(
      Array.from(await world.pulls(), ({ state }) => state),
      ['closed', 'merged', 'closed'],
    );
}
