// What it costs to refuse input that is past a limit. docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findKind, messageOf } from '@wakeline/domain';
import { findOrDownloadNats } from '../apps/cli/src/dev/nats-binary.js';
import {
  cleanUp,
  defer,
  freePort,
  LocalNats,
  plainClient,
  scope,
  serve,
  tempDir,
  wakeline,
} from '../tests/support/index.js';
import type { Child } from '../tests/support/index.js';
import * as inputs from './past-limits.js';
import type { Body, PastLimit } from './past-limits.js';

const TARGET = { cpuMs: 1000, growthMib: 100 };
const CAPS = { timeMs: 30_000, heapMib: 512 };
const MEASURED = {
  NODE_OPTIONS: `--max-old-space-size=${CAPS.heapMib} --import=${JSON.stringify(resolve('bench/usage-probe.mjs'))}`,
};

interface Usage {
  cpuMs: number;
  nowMib: number;
  peakMib: number;
}

interface Refusal {
  said: string;
  cpuMs: number;
  growthMib: number;
}

interface Way<Input extends PastLimit = PastLimit> {
  name: string;
  inputs: Input[];
  refuse(input: Input): Promise<Refusal>;
}

/** Kills a process that outlasts the cap, which fails its row. */
function capTime(child: Child): void {
  const timer = setTimeout(() => void child.kill('SIGKILL'), CAPS.timeMs);
  defer(() => clearTimeout(timer));
}

async function reportOf(child: Child, nth: number): Promise<Usage> {
  return JSON.parse(await child.prints(new RegExp(`usage ${nth} (.*)\\n`))) as Usage;
}

function askUsage(child: Child, nth: number): Promise<Usage> {
  child.process.kill('SIGWINCH');
  return reportOf(child, nth);
}

/** The cost of one request, summed over the services that it passes through. */
async function requestCost(services: Child[], send: () => Promise<string>): Promise<Refusal> {
  services.forEach(capTime);
  const before = await Promise.all(services.map((child) => askUsage(child, 1)));
  const refusal = { said: await send(), cpuMs: 0, growthMib: 0 };
  for (const [index, child] of services.entries()) {
    const after = await askUsage(child, 2);
    refusal.cpuMs += after.cpuMs - (before[index]?.cpuMs ?? 0);
    refusal.growthMib += after.peakMib - (before[index]?.nowMib ?? 0);
  }
  return refusal;
}

function overHttp(natsUrl: string): Way<Body> {
  async function refuse({ to: [kind, verb], make }: Body): Promise<Refusal> {
    const env = { ...MEASURED, WAKELINE_NATS_URL: natsUrl };
    const [gateway, lifecycle] = await Promise.all([serve('gateway', env), serve('lifecycle', env)]);
    await gateway.api.send('POST', '/v1/conversations/x/create');
    return requestCost([gateway.child, lifecycle.child], async () => {
      const { status, body } = await gateway.api.send('POST', `/v1/${findKind(kind).plural}/x/${verb}`, make());
      assert([400, 413].includes(status), `The status is ${status}`);
      return JSON.stringify(body);
    });
  }
  return { name: 'HTTP', inputs: inputs.HTTP_BODIES, refuse };
}

function overNats(natsUrl: string): Way<Body> {
  async function refuse({ to: [kind, verb], make }: Body): Promise<Refusal> {
    const lifecycle = await serve('lifecycle', { ...MEASURED, WAKELINE_NATS_URL: natsUrl });
    const client = await plainClient(natsUrl);
    return requestCost([lifecycle.child], async () => {
      const reply = await client.request(`wakeline.v1.cmd.${kind}.x.${verb}`, make(), { timeout: CAPS.timeMs });
      return reply.string();
    });
  }
  return { name: 'NATS', inputs: inputs.NATS_BODIES, refuse };
}

/** A command's cost is what it uses beyond the same command on a file of one bad character. */
function asFile(
  name: string,
  fileName: string,
  all: PastLimit[],
  start: (path: string) => Promise<Child> | Child,
): Way {
  async function run(text: string): Promise<Usage & { said: string }> {
    const path = join(tempDir(), fileName);
    writeFileSync(path, text);
    const child = await start(path);
    capTime(child);
    const exit = await child.exited;
    assert(exit === 1, `It ended with ${exit}`);
    return { ...(await reportOf(child, 1)), said: child.stdout + child.stderr };
  }
  let baseline: Usage | undefined;
  async function refuse({ make }: PastLimit): Promise<Refusal> {
    baseline ??= await run('0');
    const { said, cpuMs, peakMib } = await run(make());
    return { said, cpuMs: cpuMs - baseline.cpuMs, growthMib: peakMib - baseline.peakMib };
  }
  return { name, inputs: all, refuse };
}

async function rowFor(way: Way, input: PastLimit): Promise<{ verdict: string } & Record<string, unknown>> {
  const undo = scope();
  const row = { way: way.name, input: input.what };
  try {
    const { said, cpuMs, growthMib } = await way.refuse(input);
    const isCheap = cpuMs <= TARGET.cpuMs && growthMib <= TARGET.growthMib;
    const verdict = !input.says.test(said) ? `it said: ${said.slice(0, 100)}` : isCheap ? 'ok' : 'past the target';
    return {
      ...row,
      'CPU, ms': Math.max(0, Math.round(cpuMs)),
      'growth, MiB': Math.max(0, Math.round(growthMib)),
      verdict,
    };
  } catch (error) {
    return { ...row, verdict: `no refusal: ${messageOf(error).slice(0, 100)}` };
  } finally {
    await undo();
  }
}

try {
  process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
  const { url: natsUrl } = await LocalNats.start();
  const check = (path: string): Child => wakeline(['blueprint', 'check', path], MEASURED);
  const workerWith = (variable: string) => async (path: string) =>
    wakeline(['serve', 'worker', '--port', await freePort()], {
      ...MEASURED,
      WAKELINE_NATS_URL: natsUrl,
      [variable]: path,
    });
  const ways: Way[] = [
    overHttp(natsUrl),
    overNats(natsUrl),
    asFile('YAML blueprint', 'b.yaml', inputs.YAML_FILES, check),
    asFile('JSON blueprint', 'b.json', inputs.JSON_FILES, check),
    asFile('tools file', 'tools.yaml', inputs.TOOLS_FILES, workerWith('WAKELINE_TOOLS_FILE')),
    asFile('skills file', 'skills.yaml', inputs.SKILLS_FILES, workerWith('WAKELINE_SKILLS_FILE')),
    asFile('import', 'chats.json', inputs.IMPORT_FILES, (path) =>
      wakeline(['import', path, '--url', natsUrl], MEASURED),
    ),
  ];
  const only = new RegExp(process.env.ONLY ?? '');
  const rows = [];
  for (const way of ways) {
    for (const input of way.inputs) if (only.test(`${way.name}: ${input.what}`)) rows.push(await rowFor(way, input));
  }
  console.table(rows);
  const missed = rows.filter(({ verdict }) => verdict !== 'ok').length;
  console.log(`${rows.length - missed} of ${rows.length} within ${TARGET.cpuMs} ms and ${TARGET.growthMib} MiB`);
  if (missed > 0 || rows.length === 0) process.exitCode = 1;
} finally {
  await cleanUp();
}
