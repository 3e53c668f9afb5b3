// Calls one stand-in provider directly, through Wakeline's proxy and through LiteLLM, and prints what each proxy adds.
// It also measures the memory of Wakeline's proxy with many open streams, which needs Linux.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { Pool, type Dispatcher } from 'undici';
import { cleanUp, defer, scope } from '../tests/support/scope.js';
import { until } from '../tests/support/until.js';
import { LITELLM_CAVEAT, startLiteLlm } from './proxy/litellm.js';
import { startStandIn, type StandIn } from './proxy/stand-in.js';
import { HOLD_OPEN, isSameUsd, type Bill, type Endpoint, type Target } from './proxy/target.js';
import { startWakeline, type WakelineTarget } from './proxy/wakeline.js';
import { peakMibOf } from './support/peak-memory.js';
import { roundTo } from './support/statistics.js';
import { forEachConcurrently, measureClosedLoop, type Measurement } from './support/system.js';

const ALL_SYSTEMS = ['wakeline', 'litellm'];
/** The first load also warms the processes up, so it has many clients and the longest warm-up. */
const LOADS = [
  { name: 'whole, 32 clients', clientCount: 32, stream: false, warmUpMs: 6000 },
  { name: 'whole, 1 client', clientCount: 1, stream: false, warmUpMs: 1000 },
  { name: 'streamed, 32 clients', clientCount: 32, stream: true, warmUpMs: 2000 },
  { name: 'streamed, 1 client', clientCount: 1, stream: true, warmUpMs: 1000 },
];
type Load = (typeof LOADS)[number];
const MEASURE_MS = 7000;
const DIRECT_PERIODS = { warmUpMs: 1000, measureMs: 2000 };
const RECORDING_TIMEOUT_MS = 60_000;
const SYSTEM_PROMPT = 'You answer questions about a large code base, briefly and with care. '.repeat(15);
const OPEN_STREAMS = 1000;
const TARGETS = { addedLatencyRatio: 1 / 3, throughputRatio: 3, openStreamsMib: 300 };

const chosenSystems = process.env.SYSTEMS?.split(',') ?? ALL_SYSTEMS;
assert(
  chosenSystems.every((name) => ALL_SYSTEMS.includes(name)),
  `SYSTEMS must be some of ${ALL_SYSTEMS.join()}`,
);

/** One system's results, by the name of the load. `recordedAfterMs` is how far its records were behind at the end. */
type Results = Map<string, Measurement & { recordedAfterMs?: number }>;
type Ask = (question: string, stream: boolean) => Promise<Dispatcher.ResponseData['body']>;

function connectTo({ url, key }: Endpoint): Ask {
  const { origin, pathname } = new URL(url);
  const pool = new Pool(origin);
  defer(() => pool.destroy());
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
  const request = { method: 'POST', path: `${pathname}/chat/completions`, headers };

  return async (question, stream) => {
    const messages = [
      { role: 'system', content: SYSTEM_PROMPT },
      { role: 'user', content: question },
    ];
    const streaming = stream ? { stream, stream_options: { include_usage: true } } : {};
    const json = JSON.stringify({ model: 'gpt-4o', messages, max_tokens: 256, ...streaming });
    const { statusCode, body } = await pool.request({ ...request, body: json });
    if (statusCode !== 200) throw new Error(`${url} answered ${statusCode}: ${await body.text()}`);
    return body;
  };
}

/** A call is timed to the end of its reply. Each question is new, so each call adds text to a transcript. */
function measureLoad(asks: Ask[], load: Load, periods: typeof DIRECT_PERIODS): Promise<Measurement> {
  async function call(client: number, requestNumber: number): Promise<void> {
    const ask = asks[client % asks.length];
    assert(ask);
    const body = await ask(`Question ${requestNumber} of client ${client}, ${load.name}`, load.stream);
    const text = await body.text();
    assert(text.includes(load.stream ? '[DONE]' : 'word'), `The reply is not whole: ${text}`);
  }
  return measureClosedLoop(load.clientCount, call, periods);
}

async function measureDirectly(standIn: StandIn): Promise<Results> {
  const ask = connectTo(standIn);
  const results: Results = new Map();
  for (const load of LOADS) {
    results.set(load.name, await measureLoad([ask], load, DIRECT_PERIODS));
    await standIn.takeBill();
  }
  return results;
}

/** A figure counts only if the proxy has recorded every call that the stand-in has billed, at the same cost. */
class Audit {
  readonly bill: Bill = { calls: 0, costUsd: 0 };

  constructor(
    private readonly target: Target,
    private readonly standIn: StandIn,
  ) {}

  /** Waits until the records agree with the bill, and returns how long that took. */
  async waitForRecords(): Promise<number> {
    const beganMs = performance.now();
    const { calls, costUsd } = await this.standIn.takeBill();
    this.bill.calls += calls;
    this.bill.costUsd += costUsd;

    await until(async () => {
      const records = await this.target.readRecords();
      const isSame = records.calls === this.bill.calls && isSameUsd(records.costUsd, this.bill.costUsd);
      assert(isSame, `The records have ${JSON.stringify(records)}, and the bill has ${JSON.stringify(this.bill)}`);
      await this.target.checkBudget(this.bill);
      return true;
    }, RECORDING_TIMEOUT_MS);
    return Math.round(performance.now() - beganMs);
  }
}

/** Returns the peak resident memory of a new proxy, before the streams and once each stream has begun to arrive. */
async function measureOpenStreams(wakeline: WakelineTarget, standIn: StandIn): Promise<string> {
  const { child, endpoint } = await wakeline.startProxy();
  const ask = connectTo(endpoint);
  const idleMib = peakMibOf(child);

  const replies: Promise<string>[] = [];
  const questions = Array.from({ length: OPEN_STREAMS }, (_, index) => `${HOLD_OPEN} ${index}`);
  await forEachConcurrently(questions, async (question) => replies.push((await ask(question, true)).text()), 32);
  const openMib = peakMibOf(child);

  await standIn.endStreams();
  for (const text of await Promise.all(replies)) assert(text.includes('[DONE]'), 'An open stream broke off');
  return (
    `A new proxy's peak resident memory: ${idleMib} MiB at rest, and ${openMib} MiB with ${OPEN_STREAMS} open streams ` +
    `(target: ${TARGETS.openStreamsMib} MiB). The proxy that took the loads peaked at ${peakMibOf(wakeline.proxy.child)} MiB.`
  );
}

async function measureSystem(name: string, standIn: StandIn, notes: string[]): Promise<Results> {
  const wakeline = name === 'wakeline' ? await startWakeline(standIn) : undefined;
  const target = wakeline ?? (await startLiteLlm(standIn));
  const asks = target.endpoints.map(connectTo);
  const audit = new Audit(target, standIn);

  const results: Results = new Map();
  for (const load of LOADS) {
    const measurement = await measureLoad(asks, load, { warmUpMs: load.warmUpMs, measureMs: MEASURE_MS });
    results.set(load.name, { ...measurement, recordedAfterMs: await audit.waitForRecords() });
  }

  notes.push(wakeline ? await measureOpenStreams(wakeline, standIn) : LITELLM_CAVEAT);
  await audit.waitForRecords();
  notes.push(`${name} recorded all ${audit.bill.calls} calls, and the bill's $${roundTo(4, audit.bill.costUsd)}.`);
  return results;
}

function printResults(bySystem: Map<string, Results>): void {
  const figure = (system: string, load: Load, field: keyof Measurement): number =>
    bySystem.get(system)?.get(load.name)?.[field] ?? NaN;
  const addedMs = (system: string, load: Load, field: 'p50Ms' | 'p99Ms'): number =>
    roundTo(1, figure(system, load, field) - figure('direct', load, field));

  const rows = LOADS.flatMap((load) =>
    [...bySystem].map(([system, results]) => {
      const hasAdded = load.clientCount === 1 && system !== 'direct';
      const added = { addedP50Ms: addedMs(system, load, 'p50Ms'), addedP99Ms: addedMs(system, load, 'p99Ms') };
      return { load: load.name, system, ...results.get(load.name), ...(hasAdded ? added : {}) };
    }),
  );
  console.table(rows);
  if (!ALL_SYSTEMS.every((system) => bySystem.has(system))) return;

  const comparisons = LOADS.flatMap((load) => {
    if (load.clientCount > 1) {
      const ratio = figure('wakeline', load, 'perSecond') / figure('litellm', load, 'perSecond');
      return { load: load.name, figure: 'calls a second', ratio, met: ratio >= TARGETS.throughputRatio };
    }
    return (['p50Ms', 'p99Ms'] as const).map((field) => {
      const ratio = addedMs('wakeline', load, field) / addedMs('litellm', load, field);
      return { load: load.name, figure: `added ${field}`, ratio, met: ratio <= TARGETS.addedLatencyRatio };
    });
  });
  console.log("Wakeline's figures over LiteLLM's. The targets: a third of the added latency, and 3 times the calls.");
  console.table(comparisons.map((row) => ({ ...row, ratio: roundTo(2, row.ratio) })));
}

try {
  const standIn = await startStandIn();
  const notes: string[] = [];
  const bySystem = new Map([['direct', await measureDirectly(standIn)]]);
  for (const name of chosenSystems) {
    const cleanUpSystem = scope();
    bySystem.set(name, await measureSystem(name, standIn, notes).finally(cleanUpSystem));
    console.error(`measured ${name}`);
  }
  printResults(bySystem);
  console.log(notes.join('\n'));
} finally {
  await cleanUp();
}
