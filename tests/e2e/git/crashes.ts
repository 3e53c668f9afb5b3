import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@wakeline/sdk';
import { defer } from '../../support/scope.js';
import type { Site } from '../../support/site.js';
import { playForge } from './fleet.js';

const HEARTBEAT_MS = 4000;
/**
 * The calls that only read. A crash after a read leaves the same state as a crash before it, so each pair of a read and
 * the call before it is tried only once. With `EVERY_CALL=1` each read is tried at each step too, which takes ten times
 * as long.
 */
const READ_ONLY_CALL =
  /^git (config|for-each-ref|log|ls-remote|merge-base|remote|rev-list|rev-parse|-c)$| (checks|find|isApproved|issues?|standing)$/;

/**
 * Tests that a bundler may crash after any of its calls to git or the forge. A good item and a bad one go through a
 * bundle, a split, a merge and a rejection, under bundlers that keep crashing.
 */
export async function crashAfterEachCall(site: Site): Promise<void> {
  const { world } = site;
  const dir = await site.clone('ann');
  let goodItem = '1';
  let badItem = '2';
  if (world) {
    goodItem = String(await world.openIssue({ title: 'Good', labels: ['route:ready'] }));
    badItem = String(await world.openIssue({ title: 'Bad', labels: ['route:ready'] }));
    await site.bundle();
  }
  const commits = [await site.work(dir, 'ann', goodItem), await site.work(dir, 'ann', badItem, { 'bad.txt': 'bad' })];

  const crashedAfter = await crashUntilDone(site, async () => {
    for (const commit of commits) assert.notEqual(await site.onRemote('for-each-ref', '--contains', commit), '');
  });

  const forgeCalls = world
    ? ['propose', 'merge', 'withdraw', 'close', 'removeLabel'].map((call) => `${world.kind} ${call}`)
    : [];
  const expectedCalls = ['git push', 'git cherry-pick', 'git worktree', ...forgeCalls];
  const untestedCalls = expectedCalls.filter((call) => !crashedAfter.has(call));
  assert.deepEqual(untestedCalls, []);
  await assertOnlyGoodItemMerged(site, goodItem, badItem);
}

/** Runs one bundler after another until no bundle is open. Returns the calls after which a bundler crashed. */
async function crashUntilDone(site: Site, afterEachBundler: () => Promise<void>): Promise<Set<string>> {
  const { client, id, world } = site;
  const triedCrashPoints = new Set<string>();
  const crashedAfter = new Set<string>();
  const reviewedHeads = new Set<string>();
  // A crashed bundler's lease timer runs until a heartbeat is refused, which needs the server.
  defer(() => sleep(HEARTBEAT_MS));

  for (let bundlers = 0; ; bundlers++) {
    const { revision } = await client.boards.configure(id);
    // Each bundler has added a claim and a resignation, which are no progress.
    const state = JSON.stringify([
      revision - 2 * bundlers,
      await site.onRemote('show-ref'),
      await world?.pulls(),
      await world?.issues(),
    ]);

    const lastCall = await bundleUntilCrash(site, state, triedCrashPoints);
    if (lastCall) {
      crashedAfter.add(lastCall);
      const claims = await client.boards.events(id, { type: 'wakeline.board.claimed.v1', newestFirst: true, limit: 1 });
      await client.boards.resign(id, { lease: claims.items[0]?.event.id ?? '' });
    } else {
      const { bundled } = await client.boards.get(id);
      if (bundled === 0) return crashedAfter;
      await playForge(site, reviewedHeads);
    }
    await afterEachBundler();
  }
}

/**
 * Runs one round, and crashes it at the first point that has not been tried. The crash is a call that never returns,
 * so the bundler does none of its own cleaning up. Returns that call, or undefined if the round finished.
 */
function bundleUntilCrash(site: Site, state: string, triedCrashPoints: Set<string>): Promise<string | undefined> {
  let callCount = 0;
  let previousCall = '';
  let hasSentCommand = false;
  const command: Client['command'] = (...args) => {
    hasSentCommand = true;
    return site.client.command(...args);
  };
  const watchedClient = Object.assign(Object.create(site.client) as Client, { command });

  return new Promise((resolve, reject) => {
    const after = (call: string): Promise<never> | undefined => {
      const changedNothing = READ_ONLY_CALL.test(call) && !hasSentCommand && !process.env.EVERY_CALL;
      const crashPoint = changedNothing ? `${previousCall}, ${call}` : `${state} ${callCount} ${call}`;
      callCount += 1;
      previousCall = call;
      hasSentCommand = false;
      if (triedCrashPoints.has(crashPoint)) return undefined;

      triedCrashPoints.add(crashPoint);
      resolve(call);
      return new Promise(() => undefined);
    };
    site.bundle({ after, client: watchedClient }).then(() => resolve(undefined), reject);
  });
}

async function assertOnlyGoodItemMerged(site: Site, goodItem: string, badItem: string): Promise<void> {
  const { client, id, world } = site;
  const items = Object.values(await site.items()).map(({ state, attempts }) => [state, attempts]);
  assert.deepEqual(items, [
    ['merged', 0],
    ['ready', 1],
  ]);

  const { items: bundles } = await client.boards.bundles(id);
  const bundleStates = Array.from(bundles, ({ state }) => state);
  assert.deepEqual(bundleStates, ['split', 'merged', 'rejected']);

  const workBranches = (await site.branches()).filter((name) => name.includes('/'));
  assert.deepEqual(workBranches, [`ann/${badItem}`]);

  const subjects = await site.onRemote('log', '--format=%s', site.remote.defaultBranch);
  const timesMerged = subjects.split(`Write ${goodItem}.txt`).length - 1;
  assert.equal(timesMerged, 1);

  const worktrees = await site.git(site.home, 'worktree', 'list');
  assert.equal(worktrees.split('\n').length, 1);

  if (!world) return;
  const pullStates = Array.from(await world.pulls(), ({ state }) => state);
  assert.deepEqual(pullStates, ['closed', 'merged', 'closed']);
}
