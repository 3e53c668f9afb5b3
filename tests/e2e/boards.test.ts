import { startDev, until, wakeline } from '@testing';
import { BOARD_LIMITS } from '@wakeline/domain';
import { boardAt, Client } from '@wakeline/sdk';

// What a board reports about itself. The tests that need git are in git/.
const dev = await startDev();
const client = new Client({ url: dev.url });
const { boards } = client;
const [BASE, LANDED, HEAD] = ['0', 'a', 'b'].map((digit) => digit.repeat(40));
const shown = async (id) => (await wakeline(['board', 'get', id, '--url', dev.url]).result()).stdout;

async function land(id, item, title = `Do ${item}`) {
  await boards.add(id, { item, title });
  await boards.pop(id, { agent: 'ann', item });
  await boards.land(id, { agent: 'ann', item, commit: LANDED });
}

/** Bundles one landed item, and closes that bundle. */
async function settle(id, lease, item, outcome) {
  const built = { head: HEAD, base: BASE, commits: {}, conflicted: false, branch: `bundle/${item}` };
  const { event } = await boards.bundle(id, { lease, ...built, items: [{ item, commit: LANDED }] });
  const { bundle } = event.data;
  await boards.close(id, { lease, bundle, outcome });
  return boards.tidy(id, { lease, item, bundle });
}

it("reports that a board's bundler has stopped sending heartbeats, until another takes over", async () => {
  await boards.create('silent');
  await boards.claim('silent', { worker: 'doomed', ttlMs: 1000 });
  await until(async () => (await boards.get('silent')).bundler === null);
  expect(await shown('silent')).toMatch(/The bundler doomed fell silent.*`wakeline bundle --board silent/);
  expect((await wakeline(['doctor', '--url', dev.url]).result()).stdout).toMatch(/board silent.*fell silent/);
  expect((await boards.claim('silent', { worker: 'next' })).entity.notices).toEqual([]);
});

it('reports that a board has no bundler once a bundle is due', async () => {
  await boards.create('unserved');
  await land('unserved', '1');
  expect((await boards.get('unserved')).notices).toEqual([]);
  await boards.flush('unserved');
  expect((await boards.get('unserved')).notices).toMatchObject([{ kind: 'bundler' }]);
});

it('reports that an agent which holds an item has failed, even with no bundler running', async () => {
  await boards.create('stranded');
  await boards.add('stranded', { item: '1', title: 'Do it' });
  await dev.api.create('doomed', 'starting', 'running');
  await boards.pop('stranded', { agent: 'doomed' });
  expect((await boards.get('stranded')).notices).toEqual([]);
  await client.agents.transition('doomed', { to: 'failed' });
  await client.agents.get('doomed');
  expect(await shown('stranded')).toMatch('doomed holds 1, but has failed');
  expect((await boards.list()).items.find(({ id }) => id === 'stranded').notices).toMatchObject([{ kind: 'agent' }]);
  await boards.release('stranded', { agent: 'doomed' });
  expect((await boards.get('stranded')).notices).toEqual([]);
});

it('lists every item that has used the same id, now and at a past position', async () => {
  await boards.create('reused');
  const { lease } = await boards.claim('reused', { worker: 'w', ttlMs: 600_000 });
  await land('reused', '1', 'First');
  await settle('reused', lease, '1', 'merged');
  await boards.add('reused', { item: '1', title: 'Second' });
  const { position } = await boards.edit('reused', { item: '1', title: 'Second, edited' });
  const expected = [
    { title: 'First', state: 'merged' },
    { title: 'Second, edited', state: 'ready' },
  ];
  expect((await boards.items('reused')).items).toMatchObject(expected);
  expect((await boardAt(client, 'reused', position)).items).toMatchObject(expected);
});

it.each([
  ['letters', 'x', 'bcdefghij'],
  ['three-byte characters', '語', 'hij'],
  ['control characters', '\u0001', 'j'],
])('keeps as many of the longest failures of %s as a reply can hold', async (_, filler, kept) => {
  const id = `failing-${kept}`;
  await boards.create(id);
  await boards.add(id, { item: '1', title: 'Do it', body: '\u0001'.repeat(BOARD_LIMITS.bodyChars) });
  for (const mark of 'abcdefghij') {
    await boards.unpark(id, { item: '1' });
    await boards.pop(id, { agent: 'ann' });
    await boards.release(id, { agent: 'ann', failure: mark.padEnd(BOARD_LIMITS.failureChars, filler) });
  }
  const [{ failures }] = (await boards.items(id)).items;
  expect(failures.map(({ reason }) => reason[0]).join('')).toBe(kept);
});

it("has metrics of a board's items, merges, bundles and bundler", async () => {
  await boards.create('measured');
  const { lease } = await boards.claim('measured', { worker: 'w', ttlMs: 600_000 });
  for (const item of ['good', 'bad', 'waiting']) await land('measured', item);
  await settle('measured', lease, 'good', 'merged');
  await settle('measured', lease, 'bad', 'rejected');
  async function metrics() {
    await boards.get('measured');
    const text = await (await fetch(`${dev.url}/metrics`)).text();
    const lines = text.matchAll(/^wakeline_board_(\w+)\{board="measured",?(.*)\} (\S+)$/gm);
    return Object.fromEntries([...lines].map(([, name, labels, value]) => [`${name} ${labels}`.trim(), Number(value)]));
  }
  const times = async (name) =>
    (await boards.events('measured', { type: `wakeline.board.${name}.v1` })).items.map(({ event }) =>
      Date.parse(event.time),
    );
  const [[landedMs, , waitingMs], [mergedMs]] = [await times('landed'), await times('merged')];
  const beforeMs = Date.now();
  const measured = await metrics();
  expect(measured).toMatchObject({
    'items state="ready"': 1,
    'items state="landed"': 1,
    'items state="merged"': 1,
    'oldest_item_age_seconds state="parked"': 0,
    'merge_duration_seconds_bucket le="3600"': 1,
    merge_duration_seconds_count: 1,
    merge_duration_seconds_sum: (mergedMs - landedMs) / 1000,
    'bundles_total outcome="merged"': 1,
    'bundles_total outcome="rejected"': 1,
    'bundles_total outcome="split"': 0,
    bundler_silence_seconds: 0,
  });
  expect(measured['oldest_item_age_seconds state="landed"']).toBeGreaterThanOrEqual((beforeMs - waitingMs) / 1000);
  await boards.raise('measured', { lease, key: 'remote', kind: 'fault', message: 'It is away' });
  await boards.resign('measured', { lease });
  await until(async () => (await metrics()).bundler_silence_seconds > 0);
  expect((await metrics())['notices kind="fault"']).toBe(1);
});
