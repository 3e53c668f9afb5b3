import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pop } from '@wakeline/boards';
import { tempDir, until } from '../../support/index.js';
import { CHECK, type Site } from '../../support/site.js';

/** Polling more often would only keep the forge busy. */
const FORGE_POLL_MS = 400;
/** The total time depends on the machine, so only a lack of progress fails: merging nothing for this long. */
const STUCK_MS = 150_000;

/** The titles other than `Write`, by index. An item's title tells `PROGRAM` what to do. */
const SPECIAL_TITLES: Record<number, string> = { 0: 'Abandon', 3: 'Clash', 4: 'Clash', 9: 'Break', 29: 'Unblock' };
const TITLES = Array.from({ length: 30 }, (_, index) => SPECIAL_TITLES[index] ?? 'Write');
const ITEM_IDS = TITLES.map((_, index) => String(index + 1));

/**
 * The agents' program. It does what the item's title says, and fixes the named failure when work comes back. The two
 * `Clash` items wait for each other in the folder `$MEETING`, so that they are sure to conflict.
 */
const PROGRAM = `text=$(cat); file=$WAKELINE_ITEM.txt
case $text in
  *"conflicts with"*|*"closed without"*) git merge "origin/$WAKELINE_BASE"; echo "$WAKELINE_ITEM" > "$file"; echo both > clash.txt ;;
  *"came back"*) echo good > "$file" ;;
  *Clash*) echo "$WAKELINE_ITEM" | tee "$file" > clash.txt
    touch "$MEETING/$WAKELINE_ITEM"; while [ "$(ls "$MEETING" | wc -l)" -lt 2 ]; do sleep 0.1; done ;;
  *Break*) echo bad > "$file" ;;
  *) echo good > "$file" ;;
esac`;

/**
 * Acts as the forge's CI and reviewers, if the site has a forge. It closes pull requests that conflict, sets a status
 * on each new head, and approves the heads that pass. `reviewedHeads` remembers the heads between calls.
 */
export async function playForge(site: Site, reviewedHeads: Set<string>): Promise<void> {
  const { world } = site;
  if (!world) return;
  const open = (await world.pulls()).filter(({ state }) => state === 'open');
  const { items: bundles } = await site.client.boards.bundles(site.id, { open: true });
  for (const { number, head } of open) {
    if (bundles.some(({ pull, waitsFor }) => pull === number && waitsFor === 'conflict')) await world.closePull(number);
    if (reviewedHeads.has(`${number} ${head}`)) continue;
    reviewedHeads.add(`${number} ${head}`);
    const badFiles = await site.onRemote('grep', '-l', 'bad', head, '--', '*.txt').catch(() => '');
    await world.setStatus(head, badFiles ? 'failure' : 'success', badFiles);
    // The bundler may have closed the pull request meanwhile.
    if (!badFiles) await world.approve(number).catch(() => undefined);
  }
}

/**
 * Tests a whole board with real processes: 5 agents and a bundler take 30 items to merged, through a conflict, a
 * failing check, an unblocker and an abandoned item.
 */
export async function fleet(site: Site): Promise<void> {
  const { id, world } = site;
  await addItems(site);
  const abandonedCommit = await abandonFirstItem(site);

  site.env.MEETING = tempDir();
  const dir = await site.clone('fleet');
  const children = [
    site.start(site.home, 'bundle', '--watch', '--poll-ms', 500, ...(world ? [] : ['--check', CHECK])),
    ...[1, 2, 3, 4, 5].map((n) =>
      site.start(dir, 'work', '--agent', `${id}-${n}`, '--backoff-ms', 0, '--', 'sh', '-c', PROGRAM),
    ),
  ];
  await waitUntilAllMerged(site).catch(async (error: Error) => {
    const logs = children.map(({ stderr }) => stderr);
    throw new Error(`${JSON.stringify(await site.states())}\n${logs.join('\n')}`, { cause: error });
  });
  assert.deepEqual(await Promise.all(children.map((child) => child.kill('SIGTERM'))), Array(6).fill(0));

  await assertBoard(site);
  await assertRemote(site, abandonedCommit);
  await assertForge(site);
}

async function addItems(site: Site): Promise<void> {
  const { client, id, world } = site;
  for (const [index, title] of TITLES.entries()) {
    const unblocker = title === 'Unblock';
    if (world) await world.openIssue({ title, labels: ['route:ready', ...(unblocker ? ['route:unblocker'] : [])] });
    else await client.boards.add(id, { item: String(index + 1), title, unblocker });
  }
  await site.bundle();
}

/** Has an agent begin item 1 and go idle, until the board takes the item back. Returns that agent's commit. */
async function abandonFirstItem(site: Site): Promise<string> {
  const { client, id } = site;
  await pop(site.board(site.home), 'idler', '1');
  const commit = await site.commit(site.home, { 'begun.txt': 'good' });
  await client.boards.configure(id, { abandonAfterMs: 1000, bundleEveryMs: 15_000 });
  await until(async () => {
    await site.bundle();
    const states = await site.states();
    return states['1'] === 'ready';
  });
  await client.boards.configure(id, { abandonAfterMs: 86_400_000 });
  return commit;
}

async function waitUntilAllMerged(site: Site): Promise<void> {
  const reviewedHeads = new Set<string>();
  let progress = { merged: 0, isFinished: false };
  while (!progress.isFinished) {
    const mergedBefore = progress.merged;
    await until(async () => {
      await playForge(site, reviewedHeads);
      await sleep(FORGE_POLL_MS);
      progress = await pollBoard(site);
      return progress.isFinished || progress.merged > mergedBefore;
    }, STUCK_MS);
  }
}

/** Reads the board's progress. If only landed work is left, it asks for a bundle ahead of the schedule. */
async function pollBoard({ client, id }: Site): Promise<{ merged: number; isFinished: boolean }> {
  const { landed, ready, assigned, working, merged } = await client.boards.get(id);
  if (landed > 0 && ready + assigned + working === 0) await client.boards.flush(id);
  const open = await Promise.all([
    client.boards.items(id, { open: true, limit: 1 }),
    client.boards.bundles(id, { open: true }),
  ]);
  return { merged, isFinished: open.every(({ items }) => items.length === 0) };
}

async function assertBoard(site: Site): Promise<void> {
  const { client, id } = site;
  const items = await site.items();
  assert.deepEqual(await site.states(), Object.fromEntries(ITEM_IDS.map((item) => [item, 'merged'])));
  const hasClashFailed = Math.max(items['4']?.attempts ?? 0, items['5']?.attempts ?? 0) > 0;
  assert.deepEqual([items['1']?.attempts, items['10']?.attempts, hasClashFailed], [1, 1, true]);

  const { items: bundles } = await client.boards.bundles(id);
  assert(
    bundles.some(({ items }) => items.join() === '30'),
    'The unblocker has a bundle of its own',
  );
  // The first assignment was that of the abandoned item.
  const assignments = await client.boards.events(id, { type: 'wakeline.board.assigned.v1', limit: 2 });
  assert.equal(assignments.items[1]?.event.data.item, '30');
}

async function assertRemote(site: Site, abandonedCommit: string): Promise<void> {
  const base = site.remote.defaultBranch;
  const files = await site.files();
  const missingFiles = [...ITEM_IDS, 'begun', 'clash'].filter((name) => !files.includes(`${name}.txt`));
  assert.deepEqual(missingFiles, []);
  assert.equal(await site.onRemote('grep', '-l', 'bad', base, '--', '*.txt').catch(() => 'none'), 'none');
  assert.equal(await site.onRemote('show', `${base}:clash.txt`), 'both');
  assert.deepEqual(await site.branches(), [base]);
  assert.equal(await site.onRemote('rev-parse', `refs/archive/${site.id}/1/${abandonedCommit}`), abandonedCommit);
}

async function assertForge({ client, id, world }: Site): Promise<void> {
  if (!world) return;
  const issues = await world.issues();
  const openTitles = [...issues].filter(({ open }) => open).map(({ title }) => title);
  assert.deepEqual(openTitles, ['Review abandoned work on 1']);
  assert.deepEqual([...new Set(issues.flatMap(({ labels }) => labels))], ['route:unblocker']);

  const { items: bundles } = await client.boards.bundles(id);
  assert.equal((await world.pulls()).length, bundles.filter(({ pull }) => pull).length);
}
