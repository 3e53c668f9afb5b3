// Measures the CPU time and the memory that Wakeline needs to refuse an input that is past a limit, and fails if either
// is above the target. docs/internals/performance.md gives the method.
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
import * as inputs from './support/over-limit-inputs.js';
import type { OverLimitBody, OverLimitInput } from './support/over-limit-inputs.js';

const TARGET = { cpuMs: 1000, growthMib: 100 };
/** Each measured process is capped, so that a missing limit fails its row and does not exhaust the machine. */
const CAPS = { timeMs: 30_000, heapMib: 512 };
const PROBE_ENV = {
  NODE_OPTIONS: `--max-old-space-size=${CAPS.heapMib} --import=${JSON.stringify(resolve('bench/support/usage-probe.mjs'))}`,
};

/** What `support/usage-probe.mjs` prints from inside a measured process. */
interface Usage {
  cpuMs: number;
  nowMib: number;
  peakMib: number;
}

interface RefusalCost {
  message: string;
  cpuMs: number;
  growthMib: number;
}

/** One way in which input reaches Wakeline, with the inputs to try on it. */
interface Channel<Input extends OverLimitInput = OverLimitInput> {
  name: string;
  inputs: Input[];
  measureRefusal(input: Input): Promise<RefusalCost>;
}

/** Kills a process that outlasts the cap, which fails its row. */
function killAfterTimeCap(child: Child): void {
  const timer = setTimeout(() => void child.kill('SIGKILL'), CAPS.timeMs);
  defer(() => clearTimeout(timer));
}

async function readUsageReport(child: Child, reportNumber: number): Promise<Usage> {
  return JSON.parse(await child.prints(new RegExp(`usage ${reportNumber} (.*)\\n`))) as Usage;
}

function requestUsageReport(child: Child, reportNumber: number): Promise<Usage> {
  child.process.kill('SIGWINCH');
  return readUsageReport(child, reportNumber);
}

/** The cost of one request, summed over the services that it passes through. */
async function measureRequest(services: Child[], send: () => Promise<string>): Promise<RefusalCost> {
  services.forEach(killAfterTimeCap);
  const before = await Promise.all(services.map((child) => requestUsageReport(child, 1)));
  const refusal = { message: await send(), cpuMs: 0, growthMib: 0 };
  for (const [index, child] of services.entries()) {
    const after = await requestUsageReport(child, 2);
    refusal.cpuMs += after.cpuMs - (before[index]?.cpuMs ?? 0);
    refusal.growthMib += after.peakMib - (before[index]?.nowMib ?? 0);
  }
  return refusal;
}

function httpChannel(natsUrl: string): Channel<OverLimitBody> {
  async function measureRefusal({ command: [kind, verb], build }: OverLimitBody): Promise<RefusalCost> {
    const env = { ...PROBE_ENV, WAKELINE_NATS_URL: natsUrl };
    const [gateway, lifecycle] = await Promise.all([serve('gateway', env), serve('lifecycle', env)]);
    await gateway.api.send('POST', '/v1/conversations/x/create');
    return measureRequest([gateway.child, lifecycle.child], async () => {
      const { status, body } = await gateway.api.send('POST', `/v1/${findKind(kind).plural}/x/${verb}`, build());
      assert([400, 413].includes(status), `The status is ${status}`);
      return JSON.stringify(body);
    });
  }
  return { name: 'HTTP', inputs: inputs.HTTP_BODIES, measureRefusal };
}

function natsChannel(natsUrl: string): Channel<OverLimitBody> {
  async function measureRefusal({ command: [kind, verb], build }: OverLimitBody): Promise<RefusalCost> {
    const lifecycle = await serve('lifecycle', { ...PROBE_ENV, WAKELINE_NATS_URL: natsUrl });
    const client = await plainClient(natsUrl);
    return measureRequest([lifecycle.child], async () => {
      const reply = await client.request(`wakeline.v1.cmd.${kind}.x.${verb}`, build(), { timeout: CAPS.timeMs });
      return reply.string();
    });
  }
  return { name: 'NATS', inputs: inputs.NATS_BODIES, measureRefusal };
}

/** A CLI command that reads a file. Its cost is what it uses beyond the same command on a file of one bad character. */
function fileChannel(
  name: string,
  fileName: string,
  fileInputs: OverLimitInput[],
  start: (path: string) => Promise<Child> | Child,
): Channel {
  async function runOnFile(text: string): Promise<Usage & { message: string }> {
    const path = join(tempDir(), fileName);
    writeFileSync(path, text);
    const child = await start(path);
    killAfterTimeCap(child);
    const exit = await child.exited;
    assert(exit === 1, `It ended with ${exit}`);
    return { ...(await readUsageReport(child, 1)), message: child.stdout + child.stderr };
  }

  let baseline: Usage | undefined;
  async function measureRefusal({ build }: OverLimitInput): Promise<RefusalCost> {
    baseline ??= await runOnFile('0');
    const { message, cpuMs, peakMib } = await runOnFile(build());
    return { message, cpuMs: cpuMs - baseline.cpuMs, growthMib: peakMib - baseline.peakMib };
  }
  return { name, inputs: fileInputs, measureRefusal };
}

async function measureRow(
  channel: Channel,
  input: OverLimitInput,
): Promise<{ verdict: string } & Record<string, unknown>> {
  const undo = scope();
  const row = { way: channel.name, input: input.description };
  try {
    const { message, cpuMs, growthMib } = await channel.measureRefusal(input);
    const verdict = verdictOf(input, { message, cpuMs, growthMib });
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

function verdictOf(input: OverLimitInput, { message, cpuMs, growthMib }: RefusalCost): string {
  if (!input.refusal.test(message)) return `it said: ${message.slice(0, 100)}`;
  return cpuMs <= TARGET.cpuMs && growthMib <= TARGET.growthMib ? 'ok' : 'past the target';
}

try {
  process.env.TEST_NATS_SERVER = (await findOrDownloadNats(console.error)).path;
  const { url: natsUrl } = await LocalNats.start();
  const checkBlueprint = (path: string): Child => wakeline(['blueprint', 'check', path], PROBE_ENV);
  const startWorkerWith = (variable: string) => async (path: string) =>
    wakeline(['serve', 'worker', '--port', await freePort()], {
      ...PROBE_ENV,
      WAKELINE_NATS_URL: natsUrl,
      [variable]: path,
    });
  const channels: Channel[] = [
    httpChannel(natsUrl),
    natsChannel(natsUrl),
    fileChannel('YAML blueprint', 'b.yaml', inputs.YAML_FILES, checkBlueprint),
    fileChannel('JSON blueprint', 'b.json', inputs.JSON_FILES, checkBlueprint),
    fileChannel('tools file', 'tools.yaml', inputs.TOOLS_FILES, startWorkerWith('WAKELINE_TOOLS_FILE')),
    fileChannel('skills file', 'skills.yaml', inputs.SKILLS_FILES, startWorkerWith('WAKELINE_SKILLS_FILE')),
    fileChannel('import', 'chats.json', inputs.IMPORT_FILES, (path) =>
      wakeline(['import', path, '--url', natsUrl], PROBE_ENV),
    ),
  ];

  const rowFilter = new RegExp(process.env.ONLY ?? '');
  const rows = [];
  for (const channel of channels) {
    for (const input of channel.inputs) {
      if (rowFilter.test(`${channel.name}: ${input.description}`)) rows.push(await measureRow(channel, input));
    }
  }

  console.table(rows);
  const failedCount = rows.filter(({ verdict }) => verdict !== 'ok').length;
  console.log(`${rows.length - failedCount} of ${rows.length} within ${TARGET.cpuMs} ms and ${TARGET.growthMib} MiB`);
  if (failedCount > 0 || rows.length === 0) process.exitCode = 1;
} finally {
  await cleanUp();
}
