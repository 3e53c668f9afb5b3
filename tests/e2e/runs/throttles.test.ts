import { once } from 'node:events';
import { until } from '@testing';
import { workflow } from '../../../apps/worker/src/package.js';
import { client, host, reaches, stepsOf, stopWorkers } from './hosting.js';

afterEach(stopWorkers);

const idsOf = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

it('lets no more runs of a key work at once than it allows, on any number of workers, and holds up no other key', async () => {
  const running = new Map();
  let mostAtOnce = 0;
  const hold = workflow('hold', (run) =>
    run.step('hold', async () => {
      await new Promise((resolve) => {
        running.set(run.id, resolve);
        mostAtOnce = Math.max(mostAtOnce, running.size);
      });
      running.delete(run.id);
    }),
  );
  const workflows = [hold, workflow('quick', async () => 'done')];
  const { pool } = host({ workflows, maxRuns: 3 });
  host({ pool, workflows, maxRuns: 3 });
  const ids = idsOf('crm', 8);
  const throttle = { key: 'crm', concurrency: 2 };
  await Promise.all(ids.map((id) => client.runs.start(id, { workflow: 'hold', pool, throttle })));
  await until(() => running.size === 2);

  await client.runs.start('other', { workflow: 'quick', pool, throttle: { key: 'mail', concurrency: 2 } });
  await reaches('other', 'ended');
  for (let count = 0; count < ids.length; count++) {
    const [id, release] = await until(() => [...running][0]);
    release();
    await reaches(id, 'ended');
  }
  expect([mostAtOnce, (await client.throttles.get('crm')).admitted]).toEqual([2, 8]);
});

it('frees a place with the lease: when a worker dies, and while a run only waits', async () => {
  const throttle = { key: 'one', concurrency: 1 };
  const claim = (id, ttlMs) => client.runs.claim(id, { worker: 'w', pool: 'by-hand', workflows: ['w'], ttlMs });
  for (const id of idsOf('one', 3)) await client.runs.start(id, { workflow: 'w', pool: 'by-hand', throttle });

  const { lease, revision } = await claim('one-0', 600_000);
  await expect(claim('one-1')).rejects.toMatchObject({ reason: 'throttled', message: /allows 1 at once/ });
  expect((await client.runs.events('one-1')).items).toHaveLength(1);
  await client.runs.wait('one-0', { lease, sequence: 1, step: 'nap', kind: 'sleep', duration: '1d' });
  await client.runs.suspend('one-0', { lease, revision: revision + 1 });

  await claim('one-1', 1000);
  await until(() => claim('one-2', 600_000));
  expect((await reaches('one-1', 'queued')).requeued).toBe('lease_expired');
});

it('begins no more runs of a key in any stretch of time than its rate', async () => {
  const { start } = host({ skills: { work: () => 1 } });
  const throttle = { key: 'api', rate: 2, per: '1s' };
  const ids = [];
  for (let count = 0; count < 5; count++) ids.push(await start(stepsOf('work'), { throttle }));
  for (const id of ids) await reaches(id, 'ended');

  const timesMs = (await client.throttles.events('api')).items.map(({ event }) => Date.parse(event.time));
  const gapsMs = timesMs.slice(2).map((timeMs, index) => timeMs - timesMs[index]);
  expect(gapsMs.map((gapMs) => gapMs >= 1000)).toEqual([true, true, true]);
});

it('throttles the children of a workflow, which wait in the queue', async () => {
  const child = workflow('child', (run) => run.step('hang', ({ signal }) => once(signal, 'abort')));
  const throttle = { key: 'pages', concurrency: 1 };
  const parent = workflow('parent', (run) =>
    Promise.all(['a', 'b'].map((name) => run.child(name, child, null, { throttle }))),
  );
  const { pool } = host({ workflows: [parent, child] });
  await client.runs.start('parent', { workflow: 'parent', pool });

  const statesOfChildren = async () => (await client.runs.list({ parent: 'parent' })).items.map(({ state }) => state);
  await until(async () => (await statesOfChildren()).sort().join() === 'queued,running');
  await client.runs.cancel('parent');
  await reaches('parent', 'ended');
  expect(await statesOfChildren()).toEqual(['ended', 'ended']);
});

it.each([
  [{ key: 'k' }, 'throttle.concurrency or rate is required'],
  [{ key: 'k', rate: 1 }, 'throttle.per is required with rate'],
  [{ key: 'ada@example.com', concurrency: 1 }, 'throttle.key must be 1 to 128 characters'],
])('names the mistake in the throttle %j', (throttle, message) =>
  expect(client.runs.start('bad', { workflow: 'w', throttle })).rejects.toThrow(message),
);
