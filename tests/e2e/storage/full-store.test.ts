import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, LocalNats, newDatabase, openLog, startDev, until, wakeline, writeAs } from '@testing';
import '@testing/tidy';

const LIMIT = 6 * 1024 * 1024;

it.each([
  ['events', 100_000, true],
  ['blobs, with no monitoring port', 1_500_000, false],
])(
  'stops, revokes and erases in a store that is full of %s, and resumes when it has room',
  async (_, chars, monitored) => {
    const http = `127.0.0.1:${await freePort()}`;
    const nats = await LocalNats.start({
      http,
      jetstream: { store_dir: 'log', max_file_store: LIMIT, sync_interval: 'always' },
    });
    const { api, url } = await startDev({
      env: {
        WAKELINE_NATS_URL: nats.url,
        WAKELINE_NATS_MONITOR_URL: monitored ? `http://${http}` : '',
        WAKELINE_DATABASE_URL: await newDatabase(),
      },
    });
    const post = (path, body = {}) => api.send('POST', `/v1/${path}`, JSON.stringify(body));
    const disk = async () => (await api.get('/v1/findings')).body.items.find(({ check }) => check === 'disk');
    await api.create('web', 'starting', 'running');
    await api.grant('leaked', { role: 'operator' });
    await post('memories/m/remember', { agent: 'web', text: 'a secret' });
    await post('conversations/small/create');
    for (const id of ['begun', 'unbegun']) await post(`projects/${id}/create`, { stages: ['one'], pool: 'unserved' });
    const asked = { stage: 'one', prompt: 'A plan' };
    expect((await post('projects/begun/write', asked)).status).toBe(200);

    const warnings = new Set();
    let answer;
    for (let index = 0; index < 100 && (answer?.status ?? 200) === 200; index++) {
      const messages = [{ role: 'user', text: `${index} `.padEnd(chars, 'x') }];
      answer = await post(`conversations/c${index}/import`, { fingerprint: 'f', total: 1, messages });
      if (monitored && index > 35) warnings.add((await disk()).status);
    }
    expect(answer).toMatchObject({
      status: 503,
      body: { reason: 'store_full', detail: expect.stringContaining('max_file_store') },
    });
    expect(warnings.has('warning')).toBe(monitored);
    expect(await disk()).toMatchObject({ status: 'problem', remedy: expect.stringContaining('store is full') });
    expect((await wakeline(['doctor', '--url', url]).result()).code).toBe(1);
    expect((await api.get('/health/ready')).status).toBe(503);

    const register = () => api.command('new', 'register', { name: 'new', version: '1' });
    expect((await register()).body.reason).toBe('store_full');
    // The store has no room for this writing task's conversation.
    await writeAs('project', await openLog(nats.url), 'unbegun', ['asked', asked]);
    const statuses = [];
    for (const [path, body] of [
      ['agents/web/stop'],
      ['agents/web/transition', { to: 'stopped' }],
      ['tokens/leaked/revoke'],
      ['memories/m/forget'],
      ['conversations/small/delete'],
      ['projects/begun/delete'],
      ['projects/unbegun/delete'],
    ])
      statuses.push((await post(path, body)).status);
    expect(statuses).toEqual([200, 200, 200, 200, 200, 200, 200]);
    await until(async () => (await api.get('/v1/events?type=wakeline.memory.erased.v1')).body.items.length === 1);
    await until(async () => (await api.get('/v1/events?type=wakeline.project.erased.v1')).body.items.length === 2);

    if (monitored) {
      await nats.down();
      const file = join(nats.dir, 'nats.conf');
      writeFileSync(file, readFileSync(file, 'utf8').replace(String(LIMIT), String(10 * LIMIT)));
      await nats.up();
    } else for (const id of ['c0', 'c1']) expect((await post(`conversations/${id}/delete`)).status).toBe(200);
    await until(async () => (await register()).status === 200);
    await until(async () => (await api.get('/health/ready')).status === 200);
  },
);
