import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isStuck, SmallDisk } from '@testing/disk';
import { Child, freePort, newDatabase, startDev, tempDir, until } from '@testing';
import '@testing/tidy';

const labels = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`l${index}`, 'x'.repeat(200)]));

it.each([
  ['with', true],
  ['without', false],
])(
  'reports the full disk of a separate NATS %s its monitoring port, and the shipped probe asks for its restart',
  async (_, monitored) => {
    const [disk, port, monitorPort] = [await SmallDisk.mount(64), await freePort(), await freePort()];
    const file = join(tempDir(), 'nats.conf');
    const jetstream = { store_dir: disk.dir, sync_interval: 'always' };
    writeFileSync(file, JSON.stringify({ listen: `127.0.0.1:${port}`, http: `127.0.0.1:${monitorPort}`, jetstream }));
    async function startNats() {
      const server = new Child(process.env.TEST_NATS_SERVER, ['-c', file]);
      await server.prints(/Server is ready/);
      return server;
    }
    const nats = await startNats();
    const { api } = await startDev({
      env: {
        WAKELINE_NATS_URL: `nats://127.0.0.1:${port}`,
        WAKELINE_NATS_MONITOR_URL: monitored ? `http://127.0.0.1:${monitorPort}` : '',
        WAKELINE_DATABASE_URL: await newDatabase(),
      },
    });
    const register = (id) => api.command(id, 'register', { name: id, version: '1', labels });
    await register('before');
    expect(await isStuck(monitorPort, disk)).toBe(false);

    disk.fill();
    expect((await register('during')).body).toMatchObject({
      reason: 'disk_full',
      detail: expect.stringContaining('restart'),
    });
    expect((await api.get('/v1/findings')).body.items).toContainEqual(
      expect.objectContaining({ check: 'disk', status: 'problem' }),
    );
    expect([(await api.get('/health/ready')).status, await isStuck(monitorPort, disk)]).toEqual([503, false]);

    disk.makeRoom();
    expect(await isStuck(monitorPort, disk)).toBe(true);
    await nats.kill('SIGTERM');
    await startNats();
    await until(async () => (await register('during')).status === 200);
    await until(async () => (await api.get('/health/ready')).status === 200);
    expect((await api.read('/v1/agents')).items.map(({ id }) => id)).toEqual(['before', 'during']);
  },
);
