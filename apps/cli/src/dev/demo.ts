import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@wakeline/domain';
import { Agent, Client, type AgentSummary } from '@wakeline/sdk';
import { exec } from '../exec/exec.js';
import { note } from '../output.js';
import { aborted } from '../signals.js';
import { runDemoBoard } from './demo-board.js';
import { startDemoRuns } from './demo-runs.js';

const labels = { demo: 'true' };
const MIN_FREE_BYTES = 256 * 2 ** 20;
const WAIT_MS = 30_000;

const PROGRAMS = {
  ticker: 'setInterval(() => console.log(new Date()), 1000)',
  flaky: `setTimeout(() => { console.error('crashing on purpose, as it does every 90 s'); process.exit(1) }, 90_000)`,
};

/** An agent from the SDK: healthy while the disk that holds the log has room. */
async function watchDisk(url: string, dir: string, signal: AbortSignal): Promise<void> {
  const ignore = (): void => undefined;
  const agent = new Agent({
    id: 'disk-watcher',
    name: 'disk-watcher',
    version: '1.0.0',
    labels,
    capabilities: [{ name: 'disk-check', version: '1', description: "Checks that the log's disk has room" }],
    checkHealth: () => statfs(dir).then(({ bavail, bsize }) => bavail * bsize > MIN_FREE_BYTES),
    logger: { info: ignore, warn: ignore, error: ignore },
  });
  const attachment = await agent.attach({ url, signal, waitMs: WAIT_MS });
  await attachment.bringUp();
  await aborted(signal);
  if (agent.state === 'running' || agent.state === 'paused') await agent.stop({ trigger: 'signal' });
  await attachment.detach();
}

/** Starts the example runs, and runs the example agents until the signal aborts. It resolves once they are up, or after a moment if they must wait. */
export async function startDemo(
  url: string,
  dir: string,
  pool: string,
  signal: AbortSignal,
): Promise<{ ended: Promise<unknown> }> {
  const policy = { restart: 'on-failure', maxRestarts: 5, backoffMs: 2000, graceMs: 2000, ttlMs: 10_000 } as const;
  const agents = [
    watchDisk(url, dir, signal),
    ...Object.entries(PROGRAMS).map(([id, code]) =>
      exec(
        [process.execPath, '-e', code],
        { ...policy, url, id, quiet: true, profile: { version: '1.0.0', labels } },
        signal,
      ),
    ),
  ];
  const ended = Promise.all(
    [...agents, runDemoBoard(url, dir, signal)].map((agent) =>
      agent.catch((error) => signal.aborted || note(`a demo agent ended: ${messageOf(error)}`)),
    ),
  );
  const client = new Client({ url });
  await startDemoRuns(client, pool).catch((error) => note(`the demo runs did not start: ${messageOf(error)}`));
  const ours = ({ lease }: AgentSummary): boolean => lease?.holder?.endsWith(`:${process.pid}`) ?? false;
  let items: AgentSummary[] = [];
  for (let tries = 0; tries < 20; tries++) {
    ({ items } = await client.agents.list({ label: 'demo=true' }));
    if (items.filter((agent) => ours(agent) && agent.state === 'running').length >= agents.length) break;
    await sleep(50);
  }
  if (items.some((agent) => agent.lease && !ours(agent)))
    note("the demo agents start again in about 10 s, when the last run's leases have expired");
  return { ended };
}
