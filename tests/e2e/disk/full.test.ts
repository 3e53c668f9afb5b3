import { join } from 'node:path';
import { SmallDisk } from '@testing/disk';
import { newDatabase, startDev, until, wakeline } from '@testing';
import '@testing/tidy';

const labels = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`l${index}`, 'x'.repeat(200)]));

it.each([
  ['PGlite', async () => ({})],
  ['Postgres', async () => ({ WAKELINE_DATABASE_URL: await newDatabase() })],
])('reports a full disk, and writes again by itself once there is room, with its views in %s', async (_, envOf) => {
  const disk = await SmallDisk.mount(400);
  const { api, url, natsUrl } = await startDev({ data: join(disk.dir, 'data'), env: await envOf() });
  const run = (...args) => wakeline(args, { WAKELINE_URL: url, WAKELINE_NATS_URL: natsUrl }).result();
  const register = (id) => api.command(id, 'register', { name: id, version: '1', labels });
  await register('before');

  for (const round of ['first', 'second']) {
    disk.fill();
    expect(await register(round)).toMatchObject({
      status: 503,
      body: { reason: 'disk_full', detail: expect.stringContaining(disk.dir) },
    });
    expect(await run('doctor')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/problem +disk .*\n.* is full/),
    });
    expect((await api.get('/health/ready')).status).toBe(503);
    // This makes the embedded database write too.
    await api.send('POST', '/v1/views/audit/rebuild');

    disk.makeRoom();
    await until(async () => (await register(round)).status === 200);
    await until(async () => (await api.get('/health/ready')).status === 200);
  }
  expect((await api.read('/v1/agents')).items.map(({ id }) => id)).toEqual(['before', 'first', 'second']);
  expect([await run('doctor'), await run('verify')]).toMatchObject([{ code: 0 }, { code: 0 }]);
});
