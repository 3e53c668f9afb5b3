import { jest } from '@jest/globals';
import { TestKernel } from '@testing/kernel';
import { entityIdOf } from '@wakeline/domain';
import { parseEntry } from '@wakeline/log';

const START_MS = Date.parse('2027-01-01T00:00:00Z');
const MINUTE = 60_000;

let kernel, replicas;
const pass = (ms) => jest.advanceTimersByTimeAsync(ms);
const send = (verb, input) => kernel.send('schedule', 'tick', verb, input);
const set = (settings) => send('set', { every: '1m', start: { blueprint: 'report' }, ...settings });
const summary = () => kernel.get('schedule', 'tick');
const minuteOf = (time) => (Date.parse(time) - START_MS) / MINUTE;

function startReplica(storage) {
  const replica = new TestKernel(storage);
  replicas.push(replica);
  replica.start();
  return replica;
}

/** Stops every replica, and starts a new one after a while. */
async function outage(ms) {
  await Promise.all(replicas.splice(0).map((replica) => replica.stop()));
  await pass(ms);
  kernel = startReplica(kernel.storage);
  await pass(10_000);
}

/** All runs, in the order that they were started. */
async function runs() {
  const all = [];
  for await (const entry of kernel.storage.events.walk('wakeline.log.run.*', 0)) {
    const { event } = parseEntry(entry);
    if (event.revision === 1) all.push(await kernel.get('run', entityIdOf(event)));
  }
  return all;
}
const minutesOfRuns = async () => (await runs()).map(({ scheduledAt }) => minuteOf(scheduledAt));

async function endLastRun() {
  await kernel.send('run', (await summary()).lastRun, 'cancel');
  await pass(1000);
}

beforeEach(async () => {
  jest.useFakeTimers({ now: START_MS });
  replicas = [];
  kernel = startReplica();
  const definition = { id: 'report', goal: 'Report', steps: [{ id: 'write', skill: 'write' }] };
  await kernel.send('blueprint', 'report', 'publish', { definition });
});
afterEach(async () => {
  await Promise.all(replicas.map((replica) => replica.stop()));
  jest.useRealTimers();
});

describe('a firing', () => {
  it('starts one run, however many replicas there are', async () => {
    startReplica(kernel.storage);
    startReplica(kernel.storage);
    await set({ overlap: 'allow', start: { blueprint: 'report', agent: 'ada', pool: 'night' } });
    await pass(3.5 * MINUTE);
    expect(await minutesOfRuns()).toEqual([1, 2, 3]);
    expect((await runs())[0]).toMatchObject({ schedule: 'tick', agent: 'ada', pool: 'night' });
    expect((await runs())[0].id).toMatch(/^tick-20270101-000100-\w{8}$/);
  });

  it.each(['run', 'schedule'])('starts one run if the append to the %s fails after the firing', async (kind) => {
    await set();
    const { events } = kernel.storage;
    const append = events.append.bind(events);
    const failing = jest.spyOn(events, 'append').mockImplementation((subject, bodies, expected) => {
      const isLost = subject.includes(`.${kind}.`) && !bodies[0].includes('schedule.fired');
      return isLost ? Promise.reject(new Error('The replica has crashed')) : append(subject, bodies, expected);
    });
    await pass(1.2 * MINUTE);
    expect(await summary()).toMatchObject({ pending: 1, lastRun: null });

    // A change of the settings must not make the firing's run look like another run.
    failing.mockImplementationOnce(append);
    await set({ start: { blueprint: 'report', goal: 'Another goal' } });
    failing.mockRestore();
    await outage(1000);
    expect(await minutesOfRuns()).toEqual([1]);
    expect(await summary()).toMatchObject({ pending: 0, lastRun: (await runs())[0].id, totals: { started: 1 } });
  });

  it('records why its run could not be started, and the schedule goes on', async () => {
    await set();
    const subject = 'wakeline.log.blueprint.report';
    const { events } = kernel.storage;
    await events.append(subject, [Buffer.from('foreign')], (await events.last(subject)).position);
    await outage(2 * MINUTE);
    expect(await summary()).toMatchObject({
      state: 'active',
      pending: 0,
      lastFiring: { outcome: 'failed', error: expect.stringContaining('quarantined') },
    });
  });

  it('passes its time on to a rerun, which is not a run of the schedule', async () => {
    await set();
    await pass(1.5 * MINUTE);
    await endLastRun();
    const { entity } = await kernel.send('run', 'again', 'start', { from: (await summary()).lastRun });
    expect(entity).toMatchObject({ schedule: null, scheduledAt: '2027-01-01T00:01:00.000Z' });
  });
});

describe('while the last run has not ended', () => {
  it('skips firings by default', async () => {
    await set();
    await pass(3.5 * MINUTE);
    await endLastRun();
    await pass(MINUTE);
    expect(await minutesOfRuns()).toEqual([1, 4]);
    expect((await summary()).totals).toEqual({ started: 2, skipped: 2, missed: 0, failed: 0 });
  });

  it('queues firings, and starts their runs one after another, even beyond the catch-up window', async () => {
    await set({ overlap: 'queue', catchUp: '5s' });
    await pass(3.5 * MINUTE);
    expect([await minutesOfRuns(), (await summary()).pending]).toEqual([[1], 2]);
    await endLastRun();
    expect(await minutesOfRuns()).toEqual([1, 2]);
    await endLastRun();
    expect(await minutesOfRuns()).toEqual([1, 2, 3]);
  });

  it('queues no more than 100 firings', async () => {
    await set({ every: '1s', overlap: 'queue', catchUp: '5s' });
    await pass(2 * MINUTE);
    expect(await summary()).toMatchObject({ pending: 100 });
    await expect(send('trigger')).rejects.toMatchObject({ reason: 'queue_full' });
    await endLastRun();
    await pass(1000);
    expect(await summary()).toMatchObject({ pending: 100, totals: { started: 2, missed: 14 } });
  });

  it('cancels that run, if the policy says so', async () => {
    await set({ overlap: 'cancel' });
    await pass(2.5 * MINUTE);
    expect((await runs()).map(({ outcome }) => outcome)).toEqual(['cancelled', null]);
  });
});

describe('after an outage over ten firings', () => {
  it.each([
    ['allow', [8, 9, 10], { started: 3, missed: 7 }],
    ['cancel', [8, 9, 10], { started: 3, missed: 7 }],
    ['queue', [8], { started: 1, missed: 7 }],
    ['skip', [8], { started: 1, missed: 7, skipped: 2 }],
  ])('fires only those within the catch-up window, under the policy %s', async (overlap, minutes, totals) => {
    await set({ overlap, catchUp: '3m' });
    await outage(10.5 * MINUTE);
    expect(await minutesOfRuns()).toEqual(minutes);
    expect(await summary()).toMatchObject({
      totals,
      lastLostFiring: { outcome: 'missed' },
      nextAt: '2027-01-01T00:11:00.000Z',
    });
  });

  it('fires none of them with no window, and then fires on time again', async () => {
    await set({ catchUp: 0 });
    await outage(10.5 * MINUTE);
    await pass(MINUTE);
    expect([await minutesOfRuns(), (await summary()).totals.missed]).toEqual([[11], 10]);
  });
});

it('passes over a year of missed times in one event', async () => {
  await set({ every: undefined, cron: '* * * * * *', timezone: 'Europe/Berlin', catchUp: 0 });
  await outage(365 * 24 * 60 * MINUTE);
  const missed = (await kernel.history('schedule', 'tick')).filter(({ type }) => type.includes('missed'));
  expect(missed.map(({ data }) => data.count)).toEqual([1000]);
  expect(await runs()).toHaveLength(1);
});

describe('a pause', () => {
  it('stops the firings, which are not caught up, and outlasts a change of the settings', async () => {
    await set();
    await send('pause', { reason: 'Holidays' });
    await set({ overlap: 'allow' });
    await pass(2.5 * MINUTE);
    expect(await summary()).toMatchObject({ state: 'paused', pauseReason: 'Holidays', nextAt: null });
    await send('resume');
    await pass(MINUTE);
    expect(await minutesOfRuns()).toEqual([3]);
  });

  it('holds the queued firings', async () => {
    await set({ overlap: 'queue' });
    await pass(2.5 * MINUTE);
    await send('pause');
    await endLastRun();
    expect(await minutesOfRuns()).toEqual([1]);
    await expect(send('trigger')).rejects.toMatchObject({ reason: 'queue_held' });
    await send('resume');
    await pass(1000);
    expect(await minutesOfRuns()).toEqual([1, 2]);
  });
});

describe('trigger', () => {
  it('starts a run before it answers, even during a pause, and once for each idempotency key', async () => {
    await set();
    await send('pause');
    const triggerOnce = () => kernel.send('schedule', 'tick', 'trigger', {}, { commandId: 'once' });
    const { run } = await triggerOnce();
    expect(await runs()).toMatchObject([{ id: run }]);
    expect(await triggerOnce()).toMatchObject({ run });
    expect(await runs()).toHaveLength(1);
  });

  it('is refused where a firing would be skipped, and names the run in the way', async () => {
    await set();
    const { run } = await send('trigger');
    await expect(send('trigger')).rejects.toMatchObject({ reason: 'overlap', message: expect.stringContaining(run) });
  });
});

describe('set', () => {
  it('changes nothing when it is repeated, and keeps the next time unless the timing changes', async () => {
    await set();
    await pass(0.5 * MINUTE);
    expect((await set({ every: MINUTE })).event).toBeNull();
    expect(minuteOf((await set({ overlap: 'allow' })).entity.nextAt)).toBe(1);
    expect(minuteOf((await set({ every: '2m' })).entity.nextAt)).toBe(2.5);
  });

  it("overwrites no other caller's settings if it names a revision, though firings may come between", async () => {
    const { revision } = await set({ ifRevision: 0 });
    await expect(set({ ifRevision: 0, overlap: 'allow' })).rejects.toMatchObject({ reason: 'changed' });
    await pass(1.5 * MINUTE);
    await set({ ifRevision: revision, overlap: 'queue' });
    await expect(set({ ifRevision: revision })).rejects.toMatchObject({ reason: 'changed' });
  });

  it('refuses a blueprint or a version that is not published', async () => {
    for (const start of [{ blueprint: 'typo' }, { blueprint: 'report', version: 2 }]) {
      await expect(set({ start })).rejects.toMatchObject({ reason: 'unknown_blueprint' });
    }
  });

  it('brings back a deleted schedule, without the firings that the deletion dropped', async () => {
    await set({ overlap: 'queue' });
    await pass(2.5 * MINUTE);
    await send('delete');
    await endLastRun();
    await expect(send('resume')).rejects.toMatchObject({ code: 'not_found' });
    await pass(2 * MINUTE);
    await set();
    await pass(1.5 * MINUTE);
    expect((await minutesOfRuns()).map(Math.floor)).toEqual([1, 5]);
  });
});
