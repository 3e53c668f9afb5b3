import { afterEach, beforeEach, describe, expect, it, jest } from '@jest/globals';
import { WakelineError } from '@wakeline/domain';
import { abortable, sleep } from '@wakeline/sdk';
import { WorkLoop } from './work-loop.js';

const TTL_MS = 3000;
const advanceClock = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
const refusal = (code, reason?) => new WakelineError(code, `refused: ${reason ?? code}`, { reason });
const eventOf = (id, type = 'queued') => ({ source: `/tasks/${id}`, subject: id, type, data: {} });

let loop;

/**
 * Starts a loop over tasks that wait under these ids. The first letter of an id is the task's owner. A job runs until
 * the test ends it, or until its lease is over.
 */
function startLoop(ids, overrides = {}) {
  const waiting = new Set(ids);
  const jobs = new Map();
  const started = [];
  const jobFor = (id) => ({
    lease: { id: `lease-${id}`, ttlMs: TTL_MS },
    run(lease, draining) {
      started.push(id);
      const ended = new Promise((finish, fail) => jobs.set(id, { lease, draining, finish, fail }));
      return abortable(ended, lease.signal);
    },
  });
  const source = {
    kind: 'task',
    workName: 'step',
    concurrency: 2,
    find: jest.fn(() => [...waiting].map((id) => ({ id, owner: id[0] }))),
    claim: jest.fn(async (id) => (waiting.delete(id) ? { job: jobFor(id) } : {})),
    heartbeat: jest.fn(async () => undefined),
    release: jest.fn(async () => undefined),
    onEvent(event, lease) {
      if (event.type === 'cancelled') lease?.sendHeartbeatNow();
      return event.type === 'queued';
    },
    ...overrides,
  };
  const logger = { warn: jest.fn(), error: jest.fn() };
  loop = new WorkLoop(source, logger);
  loop.start();
  return { source, logger, waiting, jobs, started, jobFor };
}

beforeEach(() => {
  jest.useFakeTimers();
});

afterEach(async () => {
  const stopped = loop.stop(0);
  await advanceClock(10_000);
  await stopped;
  const timersLeft = jest.getTimerCount();
  jest.useRealTimers();
  expect(timersLeft).toBe(0);
});

describe('finding work', () => {
  it('runs no more jobs than the source allows, and fills a slot as soon as it is free', async () => {
    const { jobs, started } = startLoop(['a1', 'a2', 'a3']);
    await advanceClock(5000);
    expect(started).toEqual(['a1', 'a2']);
    jobs.get('a1').finish();
    await advanceClock();
    expect(started).toEqual(['a1', 'a2', 'a3']);
  });

  it('lets owners take turns', async () => {
    const { jobs, started } = startLoop(['a1', 'a2', 'a3', 'b1', 'b2'], { concurrency: 1 });
    for (let finished = 0; finished < 5; finished++) {
      await advanceClock();
      jobs.get(started.at(-1)).finish();
    }
    expect(started).toEqual(['a1', 'b1', 'a2', 'b2', 'a3']);
  });

  it('claims at once after an event, and at the next poll if the event is missed', async () => {
    const { waiting, started } = startLoop([]);
    await advanceClock();
    waiting.add('notified').add('missed');
    loop.handleEvent(eventOf('notified'));
    loop.handleEvent(eventOf('missed', 'renamed'));
    await advanceClock();
    expect(started).toEqual(['notified']);
    await advanceClock(1000);
    expect(started).toEqual(['notified', 'missed']);
  });

  it('never runs two jobs for one entity', async () => {
    const { waiting, jobs, started } = startLoop(['a']);
    await advanceClock();
    waiting.add('a');
    await advanceClock(5000);
    expect(started).toEqual(['a']);
    jobs.get('a').finish();
    await advanceClock();
    expect(started).toEqual(['a', 'a']);
  });

  it('claims an entity that has more work again, behind the entities that wait', async () => {
    const { source, jobs, started, jobFor } = startLoop(['a1', 'a2'], { concurrency: 1 });
    source.claim.mockImplementationOnce(async (id) => ({ job: jobFor(id), hasMore: true }));
    for (const id of ['a1', 'a2']) {
      await advanceClock();
      jobs.get(id).finish();
    }
    await advanceClock();
    expect(started).toEqual(['a1', 'a2', 'a1']);
  });

  it('listens again after the stream of events fails', async () => {
    let connections = 0;
    const { waiting, started, logger } = startLoop([], {
      pollMs: 60_000,
      async *events(signal) {
        connections++;
        if (connections === 1) throw new Error('no connection');
        yield { event: eventOf('a') };
        await sleep(Infinity, signal);
      },
    });
    await advanceClock();
    waiting.add('a');
    await advanceClock(1000);
    expect(started).toEqual(['a']);
    expect(logger.warn.mock.calls).toEqual([[{ error: 'no connection' }, 'failed to listen for steps']]);
  });
});

describe('a claim that fails', () => {
  it.each([
    ['conflict', []],
    ['not_found', []],
    ['unavailable', [[{ task: 'a', error: 'refused: unavailable' }, 'failed to claim a step']]],
  ])('with %s is retried at the next poll', async (code, warnings) => {
    const { source, logger, started } = startLoop(['a']);
    source.claim.mockRejectedValueOnce(refusal(code));
    await advanceClock(999);
    expect(started).toEqual([]);
    await advanceClock(1);
    expect(started).toEqual(['a']);
    expect(logger.warn.mock.calls).toEqual(warnings);
  });

  it('because workers are on hold is logged once', async () => {
    const claim = jest.fn().mockRejectedValue(refusal('conflict', 'workers_held'));
    const { logger } = startLoop(['a'], { claim });
    await advanceClock(2000);
    expect(claim).toHaveBeenCalledTimes(3);
    expect(logger.warn.mock.calls).toEqual([[{ error: 'refused: workers_held' }, 'steps wait']]);
  });
});

describe('holding a lease', () => {
  it('sends three heartbeats in each TTL, until the job returns', async () => {
    const { source, jobs } = startLoop(['a']);
    await advanceClock(TTL_MS);
    jobs.get('a').finish();
    await advanceClock(TTL_MS);
    expect(source.heartbeat.mock.calls.map(([id, lease]) => `${id} ${lease}`)).toEqual(Array(3).fill('a lease-a'));
    expect(source.release).not.toHaveBeenCalled();
  });

  it('still sends three heartbeats in each TTL when their answers are slow', async () => {
    const { source } = startLoop(['a'], { heartbeat: jest.fn(() => sleep(900)) });
    await advanceClock(TTL_MS);
    expect(source.heartbeat).toHaveBeenCalledTimes(3);
  });

  it('ends the job as soon as an event leads to a refused heartbeat', async () => {
    const { source, logger, jobs } = startLoop(['a']);
    await advanceClock();
    source.heartbeat.mockRejectedValue(refusal('conflict', 'lease_lost'));
    loop.handleEvent(eventOf('a', 'cancelled'));
    await advanceClock();
    expect(jobs.get('a').lease.signal.reason).toMatchObject({ reason: 'lease_lost' });
    expect(loop.activeCount).toBe(0);
    expect(logger.error).not.toHaveBeenCalled();
  });

  it('checks the lease at once if an event came during the claim', async () => {
    const { source, jobFor } = startLoop([]);
    source.claim.mockImplementationOnce((id) => sleep(100).then(() => ({ job: jobFor(id) })));
    loop.handleEvent(eventOf('a'));
    loop.handleEvent(eventOf('a'));
    await advanceClock(100);
    expect(source.heartbeat).toHaveBeenCalledTimes(1);
  });

  it.each([
    ['fail', () => Promise.reject(refusal('unavailable'))],
    ['get no answer', (_id, _lease, { signal }) => abortable(new Promise(() => undefined), signal)],
  ])('keeps the job running through an outage in which heartbeats %s', async (_, heartbeat) => {
    const { source, jobs } = startLoop(['a'], { heartbeat: jest.fn(heartbeat) });
    await advanceClock(10 * TTL_MS);
    expect(jobs.get('a').lease.signal.aborted).toBe(false);
    expect(source.heartbeat.mock.calls.length).toBeGreaterThan(20);
  });

  it.each(['unauthenticated', 'forbidden'])('ends the job after a TTL of heartbeats that are %s', async (code) => {
    const { jobs } = startLoop(['a'], { heartbeat: () => Promise.reject(refusal(code)) });
    await advanceClock(TTL_MS);
    expect(jobs.get('a').lease.signal.aborted).toBe(false);
    await advanceClock(250);
    expect(jobs.get('a').lease.signal.reason).toMatchObject({ code });
  });

  it('logs a job that throws, and leaves its lease to expire', async () => {
    const { source, logger, jobs } = startLoop(['a']);
    await advanceClock();
    jobs.get('a').fail(new Error('a bug'));
    await advanceClock(TTL_MS);
    expect(logger.error.mock.calls).toEqual([[{ task: 'a', error: 'a bug' }, 'left a step']]);
    expect(source.heartbeat).not.toHaveBeenCalled();
    expect(source.release).not.toHaveBeenCalled();
  });
});

describe('stopping', () => {
  it('claims no more work, and ends as soon as the jobs finish', async () => {
    const { source, jobs, started } = startLoop(['a1', 'a2', 'a3']);
    await advanceClock();
    const stopped = loop.stop(60_000);
    expect(jobs.get('a1').draining.aborted).toBe(true);
    for (const job of jobs.values()) job.finish();
    await stopped;
    expect(started).toEqual(['a1', 'a2']);
    expect(source.release).not.toHaveBeenCalled();
  });

  it('ends a job that outlasts the grace period, and releases its lease only when the job has returned', async () => {
    const { source } = startLoop(['a']);
    const run = (lease) => sleep(Infinity, lease.signal).then(() => sleep(500));
    source.claim.mockResolvedValueOnce({ job: { lease: { id: 'slow', ttlMs: TTL_MS }, run } });
    await advanceClock();
    const stopped = loop.stop(5000);
    await advanceClock(5499);
    expect(source.release).not.toHaveBeenCalled();
    await advanceClock(1);
    await stopped;
    expect(source.release.mock.calls).toEqual([['a', 'slow', expect.anything()]]);
  });

  it('releases work whose claim was on its way, without running it', async () => {
    const { source, started, jobFor } = startLoop(['a']);
    source.claim.mockImplementationOnce((id) => sleep(100).then(() => ({ job: jobFor(id) })));
    await advanceClock();
    const stopped = loop.stop(0);
    await advanceClock(100);
    await stopped;
    expect(started).toEqual([]);
    expect(source.release).toHaveBeenCalledTimes(1);
  });

  it('does not wait for ever for the answer to a release', async () => {
    const release = jest.fn((_id, _lease, { signal }) => abortable(new Promise(() => undefined), signal));
    startLoop(['a'], { release });
    await advanceClock();
    const stopped = loop.stop(0);
    await advanceClock(3001);
    await stopped;
    expect(release).toHaveBeenCalledTimes(1);
  });

  it('releases a job only once if `stop` is called twice', async () => {
    const { source } = startLoop(['a']);
    await advanceClock();
    const stopped = Promise.all([loop.stop(1000), loop.stop(1000)]);
    await advanceClock(1000);
    await stopped;
    expect(source.release).toHaveBeenCalledTimes(1);
  });
});
