import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { filesWith } from '@testing/disk';
import { newDatabase, query, say, startDev, until, wakeline, dataWithEmptyViews } from '@testing';
import { Client } from '@wakeline/sdk';

const run = ({ url, natsUrl }, ...args) => wakeline(args, { WAKELINE_URL: url, WAKELINE_NATS_URL: natsUrl }).result();
const newMarker = () => `m${randomBytes(15).toString('hex')}`;

describe("dev's own views", () => {
  let dev;
  beforeAll(async () => {
    dev = await startDev({ data: await dataWithEmptyViews(), env: {} });
    await dev.api.create('web', 'starting');
  });

  it('leave no deleted text in any file after a clean stop', async () => {
    const client = new Client({ url: dev.url });
    const [gone, goneAtOnce, kept] = [newMarker(), newMarker(), newMarker()];
    for (const [id, marker] of Object.entries({ gone, goneAtOnce, kept })) {
      await client.conversations.create(id, { title: marker, tags: [marker] });
      await say(client, id, `${marker} ${randomBytes(300_000).toString('hex')}`);
    }
    await client.memories.remember('m', { agent: 'web', text: gone });
    // A rebuild gathers the tables' statistics, which hold samples of their rows.
    expect((await run(dev, 'rebuild', 'conversations')).code).toBe(0);
    await client.conversations.delete('gone');
    await client.memories.forget('m');
    await until(async () => (await client.events({ type: 'wakeline.memory.erased.v1' })).items.length === 1);
    await client.conversations.delete('goneAtOnce');
    expect(await dev.child.kill('SIGTERM')).toBe(0);
    expect([filesWith(gone, dev.data), filesWith(goneAtOnce, dev.data)]).toEqual([[], []]);
    expect(filesWith(kept, join(dev.data, 'views'))).not.toEqual([]);

    dev = await startDev({ data: dev.data, env: {} });
    expect([dev.child.stderr, (await run(dev, 'verify')).code]).toEqual(['', 0]);
  });

  it('are rebuilt when some of their files are gone', async () => {
    await dev.child.kill('SIGTERM');
    const base = join(dev.data, 'views/base');
    const files = readdirSync(base, { recursive: true }).filter((file) => /\/\d{5,}$/.test(file));
    expect(files.length).toBeGreaterThan(20);
    for (const file of files.filter((_, index) => index % 7 === 0)) rmSync(join(base, file));
    dev = await startDev({ data: dev.data, env: {} });
    expect(dev.child.stderr).toContain('the views are damaged');
    expect([(await dev.api.agent('web')).state, (await run(dev, 'verify')).code]).toEqual(['starting', 0]);
    await dev.child.kill('SIGKILL');
  });
});

describe('views in Postgres', () => {
  let dev, database;
  const finding = async (check) => (await dev.api.get('/v1/findings')).body.items.find((one) => one.check === check);
  beforeAll(async () => {
    database = await newDatabase();
    dev = await startDev({ env: { WAKELINE_DATABASE_URL: database } });
    await dev.api.create('web');
  });

  it('keep up with a message that is one word of nine million letters', async () => {
    const client = new Client({ url: dev.url });
    await client.conversations.create('long', { pool: 'unserved' });
    await client.conversations.send('long', { text: `${'0a'.repeat(4_500_000)} needle` });
    expect((await client.conversations.list({ search: 'needle' })).items).toMatchObject([{ id: 'long' }]);
  });

  it('name the event and the entity that they keep failing on, and continue when the cause is gone', async () => {
    await dev.api.agent('web');
    await query(database, `alter table wakeline_agents.entities add constraint picky check (id <> 'poison')`);
    await Promise.all(['before', 'poison', 'after'].map((id) => dev.api.create(id)));
    const [{ position }] = (await dev.api.read('/v1/agents/poison/events')).items;
    await until(async () => (await finding('agents view')).status === 'problem');
    expect((await finding('agents view')).detail).toMatch(
      new RegExp(`position ${position}, a wakeline.agent.registered.v1 of the agent poison: .*picky`),
    );
    expect((await dev.api.get('/health/ready')).status).toBe(503);
    await query(database, 'alter table wakeline_agents.entities drop constraint picky');
    await until(async () => (await dev.api.read('/v1/agents')).items.length === 4);
  });

  it.each([
    ['a table', 'drop table wakeline_agents.tags'],
    ['their schema', 'drop schema wakeline_agents cascade'],
  ])('are rebuilt when %s is dropped while the log is idle', async (_, statement) => {
    await query(database, statement);
    await until(async () => (await dev.api.read('/v1/agents?label=team%3Dnone')).items.length === 0);
    await until(async () => (await finding('agents view')).status === 'ok');
    expect((await run(dev, 'verify')).code).toBe(0);
  });
});
