// Durable transitions a second, and how soon a query sees one. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { cleanUp } from '../tests/support/scope.js';
import { spread } from './spread.js';
import { Fleet } from './system.js';
import { overHttp, overNats, startGuarded, type Guarded, type Wakeline } from './wakeline.js';

const CLIENTS = (process.env.CLIENTS ?? '1,64').split(',').map(Number);
const STEADY_MS = 10_000;
const SAMPLE_EVERY = 20;
assert(
  CLIENTS.every((count) => Number.isInteger(count) && count >= 1 && count <= 1000),
  'CLIENTS must be numbers from 1 to 1000',
);

/** Moves go out at a steady rate. After some, a query that waits for the move is timed. */
async function visibility({ admin }: Guarded, system: Wakeline, fleet: Fleet, perSecond: number): Promise<object> {
  const [beganMs, times, moves] = [performance.now(), [] as number[], [] as Promise<void>[]];
  const move = async (nth: number): Promise<void> => {
    await fleet.move(system, nth);
    const { id = '', moves: count = 0 } = fleet.agents[nth % fleet.agents.length] ?? {};
    if (nth % SAMPLE_EVERY > 0) return;
    const ackedMs = performance.now();
    const { revision } = await admin.agents.get(id, { minPosition: system.positions.get(id) });
    times.push(performance.now() - ackedMs);
    assert(revision >= count + 2);
  };
  for (let sinceMs; (sinceMs = performance.now() - beganMs) < STEADY_MS; await sleep(2))
    while (moves.length < (sinceMs * perSecond) / 1000) moves.push(move(moves.length));
  await Promise.all(moves);
  return { perSecond, ...spread(times) };
}

try {
  const dev = await startGuarded();
  const http = overHttp(dev);
  const fleet = await Fleet.of(http);
  const rows: Record<string, object> = {};
  let most = 0;
  for (const clients of CLIENTS) {
    const speed = (rows[`HTTP, ${clients} clients`] = await fleet.measure(http, clients));
    most = Math.max(most, speed.perSecond);
  }
  rows['NATS, 256 in flight'] = await fleet.measure(await overNats(dev), 256);
  rows['From acknowledged to seen, at half load'] = await visibility(dev, http, fleet, Math.round(most / 2));
  await fleet.check(http);
  console.table(rows);
} finally {
  await cleanUp();
}
