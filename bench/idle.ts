// Measures the CPU that Wakeline uses for a large fleet that is attached and only sends heartbeats.
// docs/internals/performance.md gives the method.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, Client, latestPosition } from '@wakeline/sdk';
import { cleanUp, defer } from '../tests/support/scope.js';
import { measureCores } from './support/cpu-use.js';
import { startSecuredDev } from './support/servers.js';
import { forEachConcurrently } from './support/system.js';

const AGENT_COUNT = 10_000;
const ATTACHES_AT_ONCE = 128;
const SETTLE_MS = 10_000;
const SECONDS_IDLE = Number(process.env.SECONDS_IDLE ?? 600);

assert(process.platform === 'linux', 'This benchmark reads /proc, so it needs Linux');
try {
  const dev = await startSecuredDev();
  const client = new Client({ url: dev.natsUrl, token: dev.token });
  defer(() => client.close());

  const logger = { info: () => undefined, warn: () => undefined, error: () => undefined };
  const agents = Array.from(
    { length: AGENT_COUNT },
    (_, index) => new Agent({ id: `idle-${index}`, name: 'idle', version: '1', logger }),
  );
  await forEachConcurrently(agents, (agent) => agent.attach({ client }).then(() => agent.start()), ATTACHES_AT_ONCE);
  await sleep(SETTLE_MS);

  const positionBefore = await latestPosition(dev.admin);
  const cores = await measureCores(SECONDS_IDLE);
  console.table({
    seconds: SECONDS_IDLE,
    'agents still running': agents.filter(({ state }) => state === 'running').length,
    'events added': (await latestPosition(dev.admin)) - positionBefore,
    ...cores,
  });
} finally {
  await cleanUp();
}
// The agents' heartbeats would keep the process alive.
process.exit();
