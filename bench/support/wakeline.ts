// Wakeline as a `System` under test. Transitions go over plain HTTP or NATS, without the SDK, as they do to the peers.
import assert from 'node:assert/strict';
import { connect, headers } from '@nats-io/transport-node';
import type { HistoryItem, Page } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { Pool } from 'undici';
import { Worker, workflow } from '../../apps/worker/src/package.js';
import { defer } from '../../tests/support/scope.js';
import type { SecuredDevServer } from './servers.js';
import { STEPS_PER_RUN, type System } from './system.js';

/** Creating an agent adds two events: its registration, and its transition to `starting`. */
export const EVENTS_AT_CREATION = 2;
const NATS_TIMEOUT_MS = 30_000;
const WORKER_POOL = 'bench';

export interface WakelineSystem extends System {
  /** For each agent, the last position that was acknowledged. */
  positions: Map<string, number>;
}

type RunSource = { workflow: string } | { blueprint: string };
type RunToEnd = (id: string, source: RunSource) => Promise<number>;

/** A reply has a `position`, and an error has a `code`. */
type SendCommand = (id: string, verb: string, input: object) => Promise<{ position?: number; code?: string }>;

export function connectOverHttp(dev: SecuredDevServer): WakelineSystem {
  const pool = new Pool(dev.url);
  defer(() => pool.destroy());
  const authHeaders = { authorization: `Bearer ${dev.token}` };

  return createSystem(dev, async (id, verb, input) => {
    const path = `/v1/agents/${id}/${verb}`;
    const { body } = await pool.request({ method: 'POST', path, headers: authHeaders, body: JSON.stringify(input) });
    return (await body.json()) as object;
  });
}

export async function connectOverNats(dev: SecuredDevServer): Promise<WakelineSystem> {
  const nats = await connect({ servers: dev.natsUrl, noAsyncTraces: true });
  defer(() => nats.close());
  const authHeaders = headers();
  authHeaders.set('Authorization', `Bearer ${dev.token}`);

  return createSystem(dev, async (id, verb, input) => {
    const subject = `wakeline.v1.cmd.agent.${id}.${verb}`;
    const reply = await nats.request(subject, JSON.stringify(input), {
      headers: authHeaders,
      timeout: NATS_TIMEOUT_MS,
    });
    return reply.json();
  });
}

function createSystem(dev: SecuredDevServer, sendCommand: SendCommand): WakelineSystem {
  const positions = new Map<string, number>();
  let runner: Promise<RunToEnd> | undefined;

  async function runToEnd(id: string, source: RunSource): Promise<number> {
    runner ??= startRunner(dev);
    const run = await runner;
    return run(id, source);
  }

  async function transition(id: string, input: object): Promise<boolean> {
    const { position, code } = await sendCommand(id, 'transition', input);
    if (position === undefined) {
      assert(code === 'conflict', code);
      return false;
    }
    positions.set(id, position);
    return true;
  }

  return {
    positions,
    transition,
    async create(id) {
      await sendCommand(id, 'register', { name: id, version: '1' });
      await transition(id, { to: 'starting' });
    },
    history: (id) => readStates(dev.admin, id, positions.get(id)),
    run: (id) => runToEnd(id, { workflow: 'count' }),
    runBlueprint: (id) => runToEnd(id, { blueprint: 'count' }),
  };
}

async function readStates(admin: Client, id: string, minPosition: number | undefined): Promise<string[]> {
  const states: string[] = [];
  let cursor: string | null | undefined;
  while (cursor !== null) {
    const page: Page<HistoryItem> = await admin.agents.events(id, { cursor, limit: 1000, minPosition });
    states.push(...page.items.map(({ event }) => String(event.data.to)));
    cursor = page.next;
  }
  return states.slice(EVENTS_AT_CREATION);
}

/**
 * Returns a function that starts a run, and resolves when the run's last event is in the log. A failed run gives NaN.
 */
async function startRunner(dev: SecuredDevServer): Promise<RunToEnd> {
  await startCountingWorker(dev);

  const resolversBySource = new Map<string, (output: number) => void>();
  const nats = await connect({ servers: dev.natsUrl });
  defer(() => nats.close());
  nats.subscribe('wakeline.v1.event.run.*', {
    callback(_, message) {
      const { source, type, data } = message.json<HistoryItem['event']>();
      if (!type.includes('.terminated.')) return;
      resolversBySource.get(source)?.(Number(data.output));
      resolversBySource.delete(source);
    },
  });

  const client = new Client({ url: dev.url, token: dev.token });
  return (id, source) =>
    new Promise((resolve, reject) => {
      resolversBySource.set(`/runs/${id}`, resolve);
      client.runs.start(id, { ...source, pool: WORKER_POOL }).catch(reject);
    });
}

const countWorkflow = workflow('count', async (run) => {
  let count = 0;
  for (let index = 0; index < STEPS_PER_RUN; index++) count = await run.step(`s${index}`, () => count + 1);
  return count;
});

/** Starts a worker in the benchmark's own process, with the workflow `count`, and publishes a blueprint like it. */
async function startCountingWorker({ admin, natsUrl }: SecuredDevServer): Promise<void> {
  const { token } = await admin.tokens.create(WORKER_POOL, { role: 'worker' });
  const worker = new Worker({
    url: natsUrl,
    token: token ?? '',
    pool: WORKER_POOL,
    maxRuns: 256,
    logger: { info: () => undefined, warn: console.error, error: console.error },
    workflows: [countWorkflow],
    skills: { add: (count: number) => count + 1 },
  });
  defer(() => worker.stop());

  const steps = Array.from({ length: STEPS_PER_RUN }, (_, index) => ({
    id: `s${index}`,
    skill: 'add',
    input: index === 0 ? 0 : `\${{ steps.s${index - 1}.output }}`,
  }));
  await admin.blueprints.publish('count', { definition: { id: 'count', goal: 'Count to five', steps } });
}
