import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isError, messageOf } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Random } from '../../support/random.js';
import { until } from '../../support/until.js';
import type { Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import type { ObservedSchedule, Violation } from '../history.js';
import { BLUEPRINTS, SCHEDULED_WORD } from './blueprints.js';

/**
 * Only `skip` starts fewer runs when the cluster is slow. The other policies have longer intervals, so that their runs
 * don't pile up and crowd out the clients' runs. With no catch-up, a brief fault is enough to miss a time.
 */
const SETTINGS = {
  skip: { every: '13s', catchUp: '0s' },
  cancel: { every: '37s', catchUp: '1m' },
  queue: { every: '41s', catchUp: '1m' },
  allow: { every: '47s', catchUp: '0s' },
};
/** A pause would hold the queued firings. An interval this long ends the firing too, and lets the queue drain. */
const RESTING_INTERVAL = '366d';
const MIN_THINK_MS = 20_000;
const MAX_THINK_MS = 30_000;
const TIMEOUT_MS = 120_000;

/**
 * The fault suite's load on schedules: one schedule for each overlap policy, and a client that triggers them in turn.
 * Every schedule is recorded in `schedules`, for `checkSchedules` to compare with the log.
 */
export class ScheduleWorkload {
  private readonly violations: Violation[] = [];
  private readonly stopController = new AbortController();
  private readonly clientLoop: Promise<void>;

  private constructor(
    readonly schedules: ObservedSchedule[],
    private readonly client: Client,
    seed: string,
  ) {
    this.clientLoop = this.runClient(new Random(`${seed} triggers`));
  }

  static async start(cluster: Cluster, token: string, seed: string): Promise<ScheduleWorkload> {
    const { port } = await cluster.loadBalancer.openLink(new Random(`${seed} schedulers`));
    const client = new Client({ url: `http://127.0.0.1:${port}`, token, retryMs: TIMEOUT_MS });
    await client.blueprints.publish(BLUEPRINTS.scheduled.id, { definition: BLUEPRINTS.scheduled });

    const schedules: ObservedSchedule[] = [];
    for (const overlap of Object.keys(SETTINGS) as ObservedSchedule['overlap'][]) {
      const schedule = { id: `schedule-${overlap}`, overlap, triggers: [], activeUntilMs: Date.now() };
      await setSchedule(client, schedule, SETTINGS[overlap].every);
      schedules.push(schedule);
    }
    return new ScheduleWorkload(schedules, client, seed);
  }

  /** Ends the firing, and waits until every firing's run has ended. Returns the requests that got no answer. */
  async stop(): Promise<Violation[]> {
    this.stopController.abort();
    await this.clientLoop;
    await Promise.all(this.schedules.map((schedule) => this.reportFailure(schedule, drain(this.client, schedule))));
    return this.violations;
  }

  private async runClient(random: Random): Promise<void> {
    const { signal } = this.stopController;
    for (;;) {
      for (const schedule of random.shuffle(this.schedules)) {
        // The sleep rejects only when the workload stops.
        await sleep(random.between(MIN_THINK_MS, MAX_THINK_MS), undefined, { signal }).catch(() => undefined);
        if (signal.aborted) return;
        // Runs are shorter than the intervals. So a second trigger follows at once, to meet the first trigger's run.
        await this.reportFailure(schedule, tryToTrigger(this.client, schedule));
        await this.reportFailure(schedule, tryToTrigger(this.client, schedule));
      }
    }
  }

  private async reportFailure({ id }: ObservedSchedule, work: Promise<void>): Promise<void> {
    await work.catch((error: Error) => {
      this.violations.push({ rule: 'no answer', detail: `${id}: ${messageOf(error.cause ?? error)}` });
    });
  }
}

async function setSchedule({ schedules }: Client, { id, overlap }: ObservedSchedule, every: string): Promise<void> {
  const start = { blueprint: BLUEPRINTS.scheduled.id, agent: id, context: { word: SCHEDULED_WORD } };
  await schedules.set(id, { ...SETTINGS[overlap], every, overlap, start });
}

async function tryToTrigger({ schedules }: Client, { id, overlap, triggers }: ObservedSchedule): Promise<void> {
  try {
    const { position, run } = await schedules.trigger(id);
    triggers.push({ position, run });
  } catch (error) {
    const isSkipped = overlap === 'skip' && isError(error, 'overlap');
    if (!isSkipped) throw error;
  }
}

async function drain(client: Client, schedule: ObservedSchedule): Promise<void> {
  const { id } = schedule;
  schedule.activeUntilMs = Date.now();
  // A new interval drops the times that are due and not yet decided, so those times must be decided first.
  const isCaughtUp = async (): Promise<boolean> => {
    const { nextAt } = await client.schedules.get(id);
    return Date.parse(nextAt ?? '') > schedule.activeUntilMs;
  };
  // A timeout is ignored here, because the checks report the first time that is left undecided.
  await until(isCaughtUp, RECOVERY_TIMEOUT_MS).catch(() => undefined);

  await setSchedule(client, schedule, RESTING_INTERVAL);
  await until(() => assertAtRest(client, id), TIMEOUT_MS);
}

async function assertAtRest({ schedules, runs }: Client, id: string): Promise<true> {
  const { pending, lastRun } = await schedules.get(id);
  assert.equal(pending, 0, `${pending} firings still wait for their runs`);

  const { items } = await runs.list({ schedule: id });
  assert.equal(items[0]?.id ?? null, lastRun, `its last run, ${lastRun}, is not listed first`);
  for (const run of items) assert.equal(run.state, 'ended', `${run.id} is still ${run.state}`);
  return true;
}
