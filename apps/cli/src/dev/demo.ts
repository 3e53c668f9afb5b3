import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { Agent, Client, type AgentSummary } from '@wakeline/sdk';
import { execAsAgent } from '../exec/exec.js';
import { printNote } from '../output.js';
import { whenAborted } from '../signals.js';
import { runDemoBoard } from './demo-board.js';
import { startDemoRuns } from './demo-runs.js';
import { readFreeBytes } from './free-bytes.js';

const DEMO_LABELS = { demo: 'true' };
const MIN_FREE_BYTES = 256 * 2 ** 20;
/** How long the disk watcher waits for the lease of an earlier demo's process to expire. */
const LEASE_WAIT_MS = 30_000;
const MAX_STARTUP_POLLS = 20;
const STARTUP_POLL_INTERVAL_MS = 50;

/** The Node scripts that run as agents, as under `wakeline exec`, by the agent's id. */
const AGENT_SCRIPTS = {
  ticker: 'setInterval(() => console.log(new Date()), 1000)',
  flaky: `setTimeout(() => { console.error('crashing on purpose, as it does every 90 s'); process.exit(1) }, 90_000)`,
};

/**
 * `wakeline dev --demo`: starts the example agents, board and runs. It resolves once the agents are running, or after
 * about a second if they must wait. They run until the signal aborts, and `ended` resolves once all have stopped.
 */
export async function startDemo(
  url: string,
  dataDir: string,
  pool: string,
  signal: AbortSignal,
): Promise<{ ended: Promise<unknown> }> {
  const agents = [
    runDiskWatcher(url, dataDir, signal),
    ...Object.entries(AGENT_SCRIPTS).map(([id, script]) => runScriptAgent(url, id, script, signal)),
  ];
  const board = runDemoBoard(url, dataDir, signal);
  const reportFailure = (error: unknown): void => {
    if (!signal.aborted) printNote(`a demo agent ended: ${messageOf(error)}`);
  };
  const ended = Promise.all([...agents, board].map((running) => running.catch(reportFailure)));

  const client = new Client({ url });
  await startDemoRuns(client, pool).catch((error) => printNote(`the demo runs did not start: ${messageOf(error)}`));
  await waitForAgents(client, agents.length);
  return { ended };
}

/** An example of an agent that is written with the SDK. It is healthy while the disk that holds the log has room. */
async function runDiskWatcher(url: string, dataDir: string, signal: AbortSignal): Promise<void> {
  const ignore = (): void => undefined;
  const agent = new Agent({
    id: 'disk-watcher',
    name: 'disk-watcher',
    version: '1.0.0',
    labels: DEMO_LABELS,
    capabilities: [{ name: 'disk-check', version: '1', description: "Checks that the log's disk has room" }],
    checkHealth: async () => (await readFreeBytes(dataDir)) > MIN_FREE_BYTES,
    logger: { info: ignore, warn: ignore, error: ignore },
  });
  const attachment = await agent.attach({ url, signal, waitMs: LEASE_WAIT_MS });
  await attachment.bringUp();

  await whenAborted(signal);
  if (agent.state === 'running' || agent.state === 'paused') await agent.stop({ trigger: 'signal' });
  await attachment.detach();
}

function runScriptAgent(url: string, id: string, script: string, signal: AbortSignal): Promise<unknown> {
  const policy = { restart: 'on-failure', maxRestarts: 5, backoffMs: 2000, graceMs: 2000, ttlMs: 10_000 } as const;
  const profile = { version: '1.0.0', labels: DEMO_LABELS };
  return execAsAgent([process.execPath, '-e', script], { ...policy, url, id, isQuiet: true, profile }, signal);
}

/** Waits briefly for the demo's agents to run, and tells the user if an earlier demo's leases are holding them up. */
async function waitForAgents(client: Client, expectedCount: number): Promise<void> {
  let agents: AgentSummary[] = [];
  for (let poll = 0; poll < MAX_STARTUP_POLLS; poll++) {
    const page = await client.agents.list({ label: 'demo=true' });
    agents = page.items;
    const runningAgents = agents.filter((agent) => isHeldByThisProcess(agent) && agent.state === 'running');
    if (runningAgents.length >= expectedCount) break;
    await sleep(STARTUP_POLL_INTERVAL_MS);
  }

  if (agents.some((agent) => agent.lease && !isHeldByThisProcess(agent))) {
    printNote("the demo agents start again in about 10 s, when the last run's leases have expired");
  }
}

/** A lease names its holder as `host:pid`. */
function isHeldByThisProcess({ lease }: AgentSummary): boolean {
  return lease?.holder?.endsWith(`:${process.pid}`) ?? false;
}
