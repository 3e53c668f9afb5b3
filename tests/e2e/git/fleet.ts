import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pop } from '@wakeline/boards';
import { tempDir, until } from '../../support/index.js';
import { CHECK, type Site } from '../../support/site.js';

/** Looking more often would only keep the forge busy. */
const FORGE_LOOK_MS = 400;
/** How long the whole takes depends on the machine. A fleet is stuck if it merges nothing for this long. */
const STUCK_MS = 150_000;

/** It does as the item's title says. When work comes back, it mends what the failure names. */
const PROGRAM = `text=$(cat); file=$WAKELINE_ITEM.txt
case $text in
  *"conflicts with"*|*"closed without"*) git merge "origin/$WAKELINE_BASE"; echo "$WAKELINE_ITEM" > "$file"; echo both > clash.txt ;;
  *"came back"*) echo good > "$file" ;;
  *Clash*) echo "$WAKELINE_ITEM" | tee "$file" > clash.txt
    touch "$MEETING/$WAKELINE_ITEM"; while [ "$(ls "$MEETING" | wc -l)" -lt 2 ]; do sleep 0.1; done ;;
  *Break*) echo bad > "$file" ;;
  *) echo good > "$file" ;;
esac`;

/** On a forge: what its CI and its people do. They close a pull request that conflicts, and approve the others. */
export async function playForge(site: Site, judged: Set<string>): Promise<void> {
  const { world } = site;
  if (!world) return;
  const open = (await world.pulls()).filter(({ state }) => state === 'open');
  const { items: bundles } = await site.client.boards.bundles(site.id, { open: true });
  for (const { number, head } of open) {
    if (bundles.some(({ pull, waitsFor }) => pull === number && waitsFor === 'conflict')) await world.closePull(number);
    if (judged.has(`${number} ${head}`)) continue;
    judged.add(`${number} ${head}`);
    const bad = await site.onRemote('grep', '-l', 'bad', head, '--', '*.txt').catch(() => '');
    await world.setStatus(head, bad ? 'failure' : 'success', bad);
    // The bundler may have closed it meanwhile.
    if (!bad) await world.approve(number).catch(() => undefined);
  }
}

/** Real processes: 5 agents and a bundler, with a conflict, a failing check, an unblocker and an abandoned item. */
export async function fleet(site: Site): Promise<void> {
  const { client, id, world } = site;
  const titles = Array.from(
    { length: 30 },
    (_, at) => ({ 0: 'Abandon', 3: 'Clash', 4: 'Clash', 9: 'Break', 29: 'Unblock' })[at] ?? 'Write',
  );
  for (const [at, title] of titles.entries()) {
    const unblocker = title === 'Unblock';
    if (world) await world.openIssue({ title, labels: ['route:ready', ...(unblocker ? ['route:unblocker'] : [])] });
    else await client.boards.add(id, { item: String(at + 1), title, unblocker });
  }
  await site.bundle();
  await pop(site.board(site.home), 'idler', '1');
  const abandoned = await site.commit(site.home, { 'begun.txt': 'good' });
  await client.boards.configure(id, { abandonAfterMs: 1000, bundleEveryMs: 15_000 });
  await until(async () => (await site.bundle(), (await site.states())['1'] === 'ready'));
  await client.boards.configure(id, { abandonAfterMs: 86_400_000 });

  site.env.MEETING = tempDir();
  const dir = await site.clone('fleet');
  const children = [
    site.start(site.home, 'bundle', '--watch', '--poll-ms', 500, ...(world ? [] : ['--check', CHECK])),
    ...[1, 2, 3, 4, 5].map((n) =>
      site.start(dir, 'work', '--agent', `${id}-${n}`, '--backoff-ms', 0, '--', 'sh', '-c', PROGRAM),
    ),
  ];
  const judged = new Set<string>();
  let merged = 0;
  const done = async (): Promise<boolean> => {
    await playForge(site, judged);
    await sleep(FORGE_LOOK_MS);
    const { landed, ready, assigned, working, ...board } = await client.boards.get(id);
    merged = board.merged;
    if (landed > 0 && ready + assigned + working === 0) await client.boards.flush(id);
    const open = await Promise.all([
      client.boards.items(id, { open: true, limit: 1 }),
      client.boards.bundles(id, { open: true }),
    ]);
    return open.every(({ items }) => items.length === 0);
  };
  const finish = async (): Promise<void> => {
    for (let finished = false; !finished;) {
      const before = merged;
      await until(async () => (finished = await done()) || merged > before, STUCK_MS);
    }
  };
  await finish().catch(async (error: Error) => {
    throw new Error(`${JSON.stringify(await site.states())}\n${children.map(({ stderr }) => stderr).join('\n')}`, {
      cause: error,
    });
  });
  assert.deepEqual(await Promise.all(children.map((child) => child.kill('SIGTERM'))), Array(6).fill(0));

  const items = await site.items();
  const numbers = titles.map((_, at) => String(at + 1));
  assert.deepEqual(await site.states(), Object.fromEntries(numbers.map((item) => [item, 'merged'])));
  const files = await site.files();
  assert.deepEqual(
    [...numbers, 'begun', 'clash'].filter((name) => !files.includes(`${name}.txt`)),
    [],
  );
  assert.equal(
    await site.onRemote('grep', '-l', 'bad', site.remote.defaultBranch, '--', '*.txt').catch(() => 'none'),
    'none',
  );
  assert.equal(await site.onRemote('show', `${site.remote.defaultBranch}:clash.txt`), 'both');
  assert.deepEqual(await site.branches(), [site.remote.defaultBranch]);
  assert.equal(await site.onRemote('rev-parse', `refs/archive/${id}/1/${abandoned}`), abandoned);
  assert.deepEqual(
    [items['1']?.attempts, items['10']?.attempts, Math.max(items['4']?.attempts ?? 0, items['5']?.attempts ?? 0) > 0],
    [1, 1, true],
  );
  const { items: bundles } = await client.boards.bundles(id);
  assert(
    bundles.some(({ items }) => items.join() === '30'),
    'The unblocker has a bundle of its own',
  );
  const [, first] = (await client.boards.events(id, { type: 'wakeline.board.assigned.v1', limit: 2 })).items;
  assert.equal(first?.event.data.item, '30');
  if (!world) return;
  const issues = await world.issues();
  assert.deepEqual(
    [...issues].filter(({ open }) => open).map(({ title }) => title),
    ['Review abandoned work on 1'],
  );
  assert.deepEqual([...new Set(issues.flatMap(({ labels }) => labels))], ['route:unblocker']);
  assert.equal((await world.pulls()).length, bundles.filter(({ pull }) => pull).length);
}
