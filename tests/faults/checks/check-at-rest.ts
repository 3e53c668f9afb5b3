import assert from 'node:assert/strict';
import { messageOf } from '@wakeline/domain';
import type { Log } from '@wakeline/log';
import type { Client } from '@wakeline/sdk';
import { wakeline } from '../../support/child.js';
import { until } from '../../support/until.js';
import type { ClusterProcess } from '../cluster/cluster-process.js';
import { processesOf, type Cluster } from '../cluster/cluster.js';
import { RECOVERY_TIMEOUT_MS } from '../cluster/recovery.js';
import type { Violation } from '../history.js';
import { readAllPages } from '../read-all-pages.js';
import { readLog } from './stored-events.js';

const MAX_CRASH_OUTPUT_CHARS = 2000;

/**
 * Checks the live cluster once the fault suite's workloads have stopped: every lease and every hold ends, the live
 * stream had no gap, the views equal a replay, and no process crashed. It stops the workers and the proxies to do so.
 */
export async function checkAtRest(
  cluster: Cluster,
  log: Log,
  admin: Client,
  streamedPositions: number[],
): Promise<Violation[]> {
  // The workers hold the agents of recent conversations, and must release them all when they stop.
  const stops = [...cluster.workers, ...cluster.proxies].map(stopCleanly);
  const uncleanStops = await violationsOf('unclean stop', Promise.all(stops));
  const leasesEnded = until(() => assertNoAgentIsHeld(admin), RECOVERY_TIMEOUT_MS);
  return [
    ...uncleanStops,
    ...(await violationsOf('stuck lease', leasesEnded)),
    ...(await violationsOf(
      'ledger not at rest',
      until(() => assertLedgerAtRest(admin, log), RECOVERY_TIMEOUT_MS),
    )),
    ...(await checkLiveStream(log, streamedPositions)),
    ...(await checkViews(cluster)),
    ...checkNoCrash(cluster),
  ];
}

/** Turns a rejection into a violation of the rule. When `until` times out, its `cause` has the useful message. */
function violationsOf(rule: string, work: Promise<unknown>): Promise<Violation[]> {
  return work.then(
    () => [],
    (error: Error) => [{ rule, detail: messageOf(error.cause ?? error) }],
  );
}

async function stopCleanly(program: ClusterProcess): Promise<void> {
  assert.equal(await program.stop('SIGTERM'), 0, program.name);
}

async function assertNoAgentIsHeld(admin: Client): Promise<true> {
  const agents = await readAllPages((cursor) => admin.agents.list({ limit: 1000, cursor }));
  for (const { id, lease } of agents) assert(!lease, `${id} is still held`);
  return true;
}

/** A lost call stays open until its lease ends, and its holds stay until the timers of its accounts find it. */
async function assertLedgerAtRest({ calls, accounts }: Client, log: Log): Promise<true> {
  const page = { limit: 1000, minPosition: await log.end() };
  for (const { id, outcome } of await readAllPages((cursor) => calls.list({ ...page, cursor }))) {
    assert(outcome, `the call ${id} is still open`);
  }
  for (const { name, holds } of await readAllPages((cursor) => accounts.list({ ...page, cursor }))) {
    assert.equal(holds, 0, `${name} still has ${holds} holds`);
  }
  return true;
}

/** `positions` is still growing, as the stream delivers more events. */
async function checkLiveStream(log: Log, positions: number[]): Promise<Violation[]> {
  const rule = 'live stream';
  const end = await log.end();
  const caughtUp = until(() => (positions.at(-1) ?? 0) >= end, RECOVERY_TIMEOUT_MS);
  const violations = await violationsOf(rule, caughtUp);

  const outOfOrder = positions.find((position, index) => position <= (positions[index - 1] ?? 0));
  if (outOfOrder) violations.push({ rule, detail: `position ${outOfOrder} came late or twice` });

  // An event that was erased before the stream reached it is in neither the stream nor the log, and so is not missed.
  const received = new Set(positions);
  const missed = (await readLog(log)).find(({ position }) => position <= end && !received.has(position));
  if (missed) violations.push({ rule, detail: `position ${missed.position} never came` });
  return violations;
}

async function checkViews({ natsUrl }: Cluster): Promise<Violation[]> {
  const { code, stdout, stderr } = await wakeline(['verify', '--nats', natsUrl]).result();
  if (code === 0 && !stdout.includes('Warning')) return [];
  return [{ rule: 'views differ from a replay', detail: stdout + stderr }];
}

function checkNoCrash(cluster: Cluster): Violation[] {
  const crashed = processesOf(cluster).filter(({ hasCrashed }) => hasCrashed);
  return crashed.map(({ name, instances }) => ({
    rule: 'crash',
    detail: `${name}: ${instances.at(-1)?.stderr.slice(-MAX_CRASH_OUTPUT_CHARS)}`,
  }));
}
