import { startDev, until } from '@testing';
import { Client } from '@wakeline/sdk';

it('shows a board whose agents get all their work merged, one item at the second attempt', async () => {
  const client = new Client({ url: (await startDev({ args: ['--demo'] })).url });
  const merged = async () => (await client.boards.flush('demo').catch(() => undefined))?.entity.merged;
  await until(async () => (await merged()) === 6, 150_000);
  expect((await client.boards.items('demo')).items.map(({ attempts }) => attempts)).toEqual([0, 0, 1, 0, 0, 0]);
});
