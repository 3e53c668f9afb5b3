import { startDev, until, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';
import { client, dev, host, reaches, stopWorkers, traceOf } from './hosting.js';

afterAll(stopWorkers);

const cli = (...args) => wakeline(['schedule', ...args], { WAKELINE_URL: dev.url }).result();
const publish = (to, id, input) =>
  to.blueprints.publish(id, { definition: { id, goal: 'Report', steps: [{ id: 'echo', skill: 'echo', input }] } });

it('runs a blueprint on time, with its context as typed, and lists and counts its runs', async () => {
  const { pool } = host({ skills: { echo: (input) => input } });
  await publish(client, 'report', 'v${{ context.version }} for ${{ run.scheduledAt }}');
  const flags = ['--blueprint', 'report', '--context', '{"version": 3.10}', '--start', `pool=${pool}`];
  expect(await cli('set', 'often', '--every', '1s', '--overlap', 'allow', ...flags)).toMatchObject({ code: 0 });
  await until(async () => (await client.schedules.get('often')).totals.started >= 2);
  await client.schedules.pause('often');
  await until(async () => (await client.schedules.get('often')).pending === 0);
  await client.runs.start('by-hand', { blueprint: 'report', pool: 'unserved' });

  const { totals, lastRun } = await client.schedules.get('often');
  const { items } = await client.runs.list({ schedule: 'often' });
  expect([items.length, items[0].id]).toEqual([totals.started, lastRun]);
  const { scheduledAt, outcome } = await reaches(lastRun, 'ended');
  expect([outcome, (await traceOf(lastRun))[0].output]).toEqual(['succeeded', `v3.10 for ${scheduledAt}`]);
  expect((await dev.api.get('/metrics')).body).toContain(
    `wakeline_schedule_firings_total{schedule="often",outcome="started"} ${totals.started}`,
  );
});

it('gives the coming times, triggers a run that `why` traces back, and hides a deleted schedule', async () => {
  await publish(client, 'nightly', 'text');
  const start = { blueprint: 'nightly', pool: 'unserved' };
  await client.schedules.set('nightly', { cron: '30 2 1 1,7 *', timezone: 'Europe/Berlin', start });
  expect((await dev.api.get('/v1/schedules/nightly/times?from=2040-01-01T00:00:00Z&limit=2')).body.items).toEqual([
    { time: '2040-01-01T01:30:00.000Z' },
    { time: '2040-07-01T00:30:00.000Z' },
  ]);
  const { stdout } = await cli('times', 'nightly', '--from', '2040-06-01', '--limit', 1);
  expect(stdout).toMatch(/2040-07-01T00:30:00.000Z +Sunday,? 1 July 2040 at 02:30:00 CEST/);

  const { run } = await client.schedules.trigger('nightly');
  expect(await client.runs.get(run)).toMatchObject({ schedule: 'nightly', state: 'queued' });
  const why = await wakeline(['why', 'run', run], { WAKELINE_URL: dev.url }).result();
  expect(why.stdout).toMatch(/by the schedule nightly[^]*was triggered/);

  const listed = async (filter) => (await client.schedules.list(filter)).items.map(({ id }) => id);
  expect(await listed({ blueprint: 'nightly', state: 'active' })).toEqual(['nightly']);
  expect(await listed({ blueprint: 'nightly', state: 'paused' })).toEqual([]);
  await client.schedules.delete('nightly');
  expect(await listed({ blueprint: 'nightly' })).toEqual([]);
  await expect(client.schedules.get('nightly')).rejects.toMatchObject({ code: 'not_found' });
  await expect(client.schedules.times('nightly')).rejects.toMatchObject({ code: 'not_found' });
  expect((await client.runs.list({ schedule: 'nightly' })).items).toMatchObject([{ id: run }]);
});

it('starts one run for each time, though Wakeline is killed while it fires', async () => {
  const killed = await startDev();
  const before = new Client({ url: killed.url });
  await publish(before, 'tick', 'text');
  await before.schedules.set('tick', { every: '1s', overlap: 'allow', start: { blueprint: 'tick', pool: 'unserved' } });
  await until(async () => (await before.schedules.get('tick')).totals.started > 0);
  await killed.child.kill('SIGKILL');

  const after = new Client({ url: (await startDev({ data: killed.data })).url });
  const restartedAt = new Date().toISOString();
  await until(async () => (await after.schedules.get('tick')).lastFiring.time > restartedAt);
  await after.schedules.pause('tick');
  await until(async () => (await after.schedules.get('tick')).pending === 0);
  const { items } = await after.runs.list({ schedule: 'tick', oldestFirst: true, limit: 1000 });
  const timesMs = items.map(({ scheduledAt }) => Date.parse(scheduledAt)).sort();
  expect(timesMs).toEqual(timesMs.map((_, index) => timesMs[0] + index * 1000));
  expect(items).toHaveLength((await after.schedules.get('tick')).totals.started);
});
