import { startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { leave, MARKUP, Visit } from './visit.js';

const dev = await startDev();
const { boards } = new Client({ url: dev.url });
const visit = (path) => Visit.begin(dev.url, path);
const commit = (nth) => String(nth).padStart(40, 'a');
const range = (count) => Array.from({ length: count }, (_, at) => at + 1);
const itemOf = async (id, item) => (await boards.items(id, { item })).items.at(-1);
const bundleRow = (tab, nth) =>
  tab.page.locator('.bundle-row').filter({ has: tab.page.getByText(`Bundle ${nth}`, { exact: true }) });

afterEach(leave);

/** A board with these items, whose bundler the test plays. */
async function begin(id, items) {
  await boards.create(id, { approval: 'manual' });
  for (const item of items) await boards.add(id, { item: String(item), title: `Add the export of report ${item}` });
  const { lease } = await boards.claim(id, { worker: 'w', ttlMs: 600_000 });
  return {
    async bundle(nth, more = {}) {
      const item = String(nth);
      await boards.pop(id, { agent: 'ann', item });
      await boards.land(id, { agent: 'ann', item, commit: commit(nth) });
      const built = { base: commit(0), head: commit(nth), commits: {}, conflicted: false, ...more };
      await boards.bundle(id, { lease, ...built, branch: `bundle/${nth}`, items: [{ item, commit: commit(nth) }] });
    },
    revise: (bundle, input) => boards.revise(id, { lease, bundle, ...input }),
    close: (bundle, input) => boards.close(id, { lease, bundle, ...input }),
    async fail(item, failure) {
      await boards.pop(id, { agent: 'bo', item: String(item) });
      await boards.release(id, { agent: 'bo', failure });
    },
  };
}

async function showAll(tab, within) {
  const more = tab.button('Show more', within);
  while ((await more.count()) > 0) {
    const before = await within.getByRole('listitem').count();
    await more.click();
    await until(async () => (await within.getByRole('listitem').count()) > before);
  }
}

it('reaches all of 200 items and 45 bundles, with the board still on the screen under its notices', async () => {
  const board = await begin('big', range(200));
  for (const nth of range(45)) {
    await board.bundle(nth);
    if (nth <= 22) await board.revise(nth, { waitsFor: 'approval' });
    else await board.close(nth, { outcome: 'merged' });
  }
  for (const nth of range(21)) {
    for (const attempt of range(3)) await board.fail(100 + nth, `The program failed: exit code ${attempt}`);
  }
  const tab = await visit('boards/big');
  await tab.sees('#46', tab.card('ready'));
  await tab.sees('Show all 43 notices');
  expect((await tab.card('ready').boundingBox()).y).toBeLessThan(400);
  expect(await tab.card('Notices').innerText()).not.toContain('`');
  await tab.isSound();

  await tab.button('Approve aaaaaaa', bundleRow(tab, 1)).dblclick();
  await tab.sees('It is approved', bundleRow(tab, 1));
  const approved = (await boards.bundles('big')).items.filter(({ approved }) => approved);
  expect(approved.map(({ bundle }) => bundle)).toEqual([1]);

  for (const [name, count] of Object.entries({ ready: 134, merged: 23, parked: 21, Bundles: 45 })) {
    await showAll(tab, tab.card(name));
    expect([name, await tab.card(name).getByRole('listitem').count()]).toEqual([name, count]);
  }
  await tab.button('Unpark', tab.card('parked')).last().click();
  await until(async () => (await itemOf('big', '121')).state === 'ready');
});

it("shows an item's body and every attempt at full width, and edits, releases and removes it", async () => {
  const board = await begin('items', [1, 2]);
  await boards.edit('items', { item: '1', body: `Line one\n${MARKUP}` });
  await board.fail(1, 'The check failed: exit code 1\n\nTraceback\n  File "a.py", line 3\nKeyError: first');
  await board.fail(1, 'The program changed nothing');
  const tab = await visit('boards/items');
  await tab.sees('2 failed attemptsThe program changed nothing', tab.card('ready'));
  await tab.page.getByRole('link', { name: /2 failed attempts/ }).click();
  const panel = tab.card(/^#1 /);
  await tab.sees(`Line one ${MARKUP}`, panel);
  await tab.sees(/Attempt 1, by bo.*KeyError: first.*Attempt 2, by bo.*changed nothing/, panel);
  expect((await panel.locator('pre').boundingBox()).width).toBeGreaterThan(800);
  await tab.isSound();

  await tab.button('Edit').click();
  const body = panel.getByRole('textbox', { name: 'Body' });
  await body.fill('My text');
  await tab.page.reload();
  expect(await body.inputValue()).toBe('My text');
  await boards.edit('items', { item: '1', title: 'Renamed', body: 'Their text' });
  await tab.sees(/The body was changed elsewhere.*Their text/, panel);
  await tab.button('Keep mine').click();
  await tab.button('Save').click();
  await until(async () => (await itemOf('items', '1')).body === 'My text');
  expect((await itemOf('items', '1')).title).toBe('Renamed');

  await boards.pop('items', { agent: 'cy', item: '1' });
  await tab.button('Release').click();
  await tab.confirm('It went in circles');
  await tab.sees(/parked.*Attempt 3, by cy.*It went in circles/, panel);
  await tab.button('Remove').click();
  await tab.confirm('Not needed');
  await tab.sees('Renamed', tab.card('removed'));
  expect((await boards.events('items')).items.at(-1).event.data).toMatchObject({ item: '1', reason: 'Not needed' });
});

it("says how many of an item's failures are too old to show", async () => {
  const board = await begin('stubborn', [1]);
  for (const attempt of range(11)) {
    await board.fail(1, `Failure ${attempt}\n\n${'x'.repeat(8100)}`);
    await boards.unpark('stubborn', { item: '1' });
  }
  const tab = await visit('boards/stubborn?item=1');
  await tab.sees(/have 2 earlier attempts\.Attempt 3.*Failure 3.*Attempt 11.*Failure 11/);
});

it("shows a bundle's commits, files, conflict and its base's output, and rejects it with a note", async () => {
  const board = await begin('bundles', [1, 2, 3]);
  const commits = [{ commit: commit(1), author: 'Ann Lee', subject: MARKUP }];
  const files = [{ path: 'src/export.ts', added: 12, removed: 3 }];
  await board.bundle(1, { contents: { commits, commitCount: 1, files, fileCount: 201 } });
  await board.revise(1, { waitsFor: 'approval' });
  await board.bundle(2);
  await board.close(2, { outcome: 'rejected', failure: 'It conflicts with main in src/export.ts' });
  await board.bundle(3);
  const waitOutput = `The check failed: exit code 1\n\nFAIL first.test.js\n${'ok\n'.repeat(300)}1 failed`;
  await board.revise(3, { waitsFor: 'base', waitReason: 'its base, main, to pass by itself\n\n1 failed', waitOutput });
  const tab = await visit('boards/bundles');
  await bundleRow(tab, 2).getByText('It conflicts with main').waitFor();
  expect(await bundleRow(tab, 2).innerText()).not.toMatch(/check/);
  await bundleRow(tab, 3).getByText('Waits for its base').click();
  await bundleRow(tab, 3).getByText('FAIL first.test.js').waitFor();
  await tab.page.getByText('1 commit, 201 files').click();
  await tab.sees(`${MARKUP} Ann Leesrc/export.ts +12 −3and 200 more files`, bundleRow(tab, 1));
  await tab.isSound();

  await tab.button('Reject', bundleRow(tab, 1)).click();
  await tab.confirm('It needs a test');
  await tab.sees('A person rejected bundle 1: It needs a test', tab.card('ready'));
});

it('keeps the note, and says so, when the item to release has gone to another agent', async () => {
  await begin('moved', [1]);
  await boards.pop('moved', { agent: 'ann' });
  const tab = await visit('boards/moved?item=1');
  await tab.button('Release').click();
  const dialog = tab.page.getByRole('dialog');
  await dialog.getByRole('textbox').fill('A long explanation');
  await boards.release('moved', { agent: 'ann' });
  await boards.pop('moved', { agent: 'bo' });
  await tab.button('Release', dialog).click();
  await tab.sees('nothing was released', dialog);
  expect(await dialog.getByRole('textbox').inputValue()).toBe('A long explanation');
  expect(await itemOf('moved', '1')).toMatchObject({ agent: 'bo', attempts: 0 });
});
