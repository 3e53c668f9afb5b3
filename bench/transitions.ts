// Measures how many durable transitions Wakeline stores in a second, and how soon a query sees a transition.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@wakeline/sdk';
import { cleanUp } from '../tests/support/scope.js';
import { startSecuredDev } from './support/servers.js';
import { percentilesOf } from './support/statistics.js';
import { Fleet } from './support/system.js';
import { connectOverHttp, connectOverNats, EVENTS_AT_CREATION, type WakelineSystem } from './support/wakeline.js';

const CLIENT_COUNTS = (process.env.CLIENTS ?? '1,64').split(',').map(Number);
const STEADY_LOAD_MS = 10_000;
const SEND_EVERY_MS = 2;
/** One transition in this many is followed by a timed query. */
const SAMPLE_EVERY = 20;
assert(
  CLIENT_COUNTS.every((count) => Number.isInteger(count) && count >= 1 && count <= 1000),
  'CLIENTS must be numbers from 1 to 1000',
);

/**
 * Sends transitions at a steady rate, and measures the time from an acknowledgement until a query shows the transition.
 */
async function measureVisibility(
  admin: Client,
  system: WakelineSystem,
  fleet: Fleet,
  perSecond: number,
): Promise<object> {
  const delaysMs: number[] = [];
  async function sendAndSample(index: number): Promise<void> {
    await fleet.advance(system, index);
    if (index % SAMPLE_EVERY !== 0) return;

    const { id = '', transitionCount = 0 } = fleet.agents[index % fleet.agents.length] ?? {};
    const acknowledgedMs = performance.now();
    const { revision } = await admin.agents.get(id, { minPosition: system.positions.get(id) });
    delaysMs.push(performance.now() - acknowledgedMs);
    assert(revision >= EVENTS_AT_CREATION + transitionCount);
  }

  const beganMs = performance.now();
  const requests: Promise<void>[] = [];
  for (let elapsedMs = 0; elapsedMs < STEADY_LOAD_MS; elapsedMs = performance.now() - beganMs) {
    const dueCount = (elapsedMs * perSecond) / 1000;
    while (requests.length < dueCount) requests.push(sendAndSample(requests.length));
    await sleep(SEND_EVERY_MS);
  }
  await Promise.all(requests);
  return { perSecond, ...percentilesOf(delaysMs) };
}

try {
  const dev = await startSecuredDev();
  const overHttp = connectOverHttp(dev);
  const fleet = await Fleet.createIn(overHttp);
  const rows: Record<string, object> = {};

  let maxPerSecond = 0;
  for (const clientCount of CLIENT_COUNTS) {
    const measurement = await fleet.measureTransitions(overHttp, clientCount);
    rows[`HTTP, ${clientCount} clients`] = measurement;
    maxPerSecond = Math.max(maxPerSecond, measurement.perSecond);
  }
  rows['NATS, 256 in flight'] = await fleet.measureTransitions(await connectOverNats(dev), 256);

  const halfLoad = Math.round(maxPerSecond / 2);
  rows['From acknowledged to seen, at half load'] = await measureVisibility(dev.admin, overHttp, fleet, halfLoad);
  await fleet.verify(overHttp);
  console.table(rows);
} finally {
  await cleanUp();
}
