import assert from 'node:assert/strict';
import { connect, headers } from '@nats-io/transport-node';
import type { HistoryItem, Page } from '@wakeline/domain';
import { Worker } from '../apps/worker/src/package.js';
import { Client } from '@wakeline/sdk';
import { Pool } from 'undici';
import { startLocalPostgres } from '../tests/support/postgres.js';
import { defer } from '../tests/support/scope.js';
import { ADMIN_TOKEN, GUARDED, startDev } from '../tests/support/stack.js';
import type { System } from './system.js';

export type Guarded = Awaited<ReturnType<typeof startDev>> & { token: string; admin: Client };

/** `wakeline dev` on a Postgres that syncs, with every view running and every token checked. */
export async function startGuarded(env: NodeJS.ProcessEnv = {}): Promise<Guarded> {
  const database = await startLocalPostgres({ fsync: true });
  const dev = await startDev({
    env: { ...GUARDED, WAKELINE_RATE_LIMIT: '0', WAKELINE_DATABASE_URL: database, ...env },
  });
  assert(!dev.child.stderr.includes('can lose acknowledged events'), 'This nats-server does not sync each write');
  const admin = new Client({ url: dev.url, token: ADMIN_TOKEN });
  return { ...dev, admin, token: (await admin.tokens.create('load', { role: 'operator' })).token ?? '' };
}

type Command = (id: string, verb: string, input: object) => Promise<{ position?: number; code?: string }>;

export interface Wakeline extends System {
  /** The last position that was acknowledged for an agent. */
  positions: Map<string, number>;
}

function systemOf(dev: Guarded, command: Command): Wakeline {
  const positions = new Map<string, number>();
  const transition = async (id: string, move: object): Promise<boolean> => {
    const { position, code } = await command(id, 'transition', move);
    assert(position ?? code === 'conflict', code);
    if (position) positions.set(id, position);
    return position !== undefined;
  };
  let runs: Promise<System['run']> | undefined;
  return {
    ...{ positions, transition },
    create: (id) => command(id, 'register', { name: id, version: '1' }).then(() => transition(id, { to: 'starting' })),
    async history(id) {
      const states: string[] = [];
      for (let cursor: string | null | undefined; cursor !== null;) {
        const page: Page<HistoryItem> = await dev.admin.agents.events(id, {
          cursor,
          limit: 1000,
          minPosition: positions.get(id),
        });
        states.push(...page.items.map(({ event }) => String(event.data.to)));
        cursor = page.next;
      }
      return states.slice(2);
    },
    run: async (id) => (await (runs ??= hostRuns(dev)))(id),
  };
}

export function overHttp(dev: Guarded): Wakeline {
  const pool = new Pool(dev.url);
  defer(() => pool.destroy());
  const fields = { authorization: `Bearer ${dev.token}` };
  return systemOf(dev, async (id, verb, input) => {
    const path = `/v1/agents/${id}/${verb}`;
    const { body } = await pool.request({ method: 'POST', path, headers: fields, body: JSON.stringify(input) });
    return (await body.json()) as object;
  });
}

export async function overNats(dev: Guarded): Promise<Wakeline> {
  const nats = await connect({ servers: dev.natsUrl, noAsyncTraces: true });
  defer(() => nats.close());
  const fields = headers();
  fields.set('Authorization', `Bearer ${dev.token}`);
  return systemOf(dev, async (id, verb, input) => {
    const subject = `wakeline.v1.cmd.agent.${id}.${verb}`;
    return (await nats.request(subject, JSON.stringify(input), { headers: fields, timeout: 30_000 })).json();
  });
}

/** The worker is in the load's process. A run counts when its last event is in the log. */
async function hostRuns({ admin, url, natsUrl, token }: Guarded): Promise<System['run']> {
  const pool = 'bench';
  const worker = new Worker({
    ...{ url: natsUrl, pool, maxRuns: 256, token: (await admin.tokens.create(pool, { role: 'worker' })).token ?? '' },
    logger: { info: () => undefined, warn: console.error, error: console.error },
    skills: { add: (count: number) => count + 1 },
  });
  defer(() => worker.stop());
  const steps = [0, 1, 2, 3, 4].map((at) => ({
    id: `s${at}`,
    skill: 'add',
    input: at && `\${{ steps.s${at - 1}.output }}`,
  }));
  await admin.blueprints.publish('count', { definition: { id: 'count', goal: 'Count to five', steps } });

  const waiting = new Map<string, { count: number; end: (count: number) => void }>();
  const nats = await connect({ servers: natsUrl });
  defer(() => nats.close());
  nats.subscribe('wakeline.v1.event.run.*', {
    callback(_, message) {
      const { source, type, data } = message.json<HistoryItem['event']>();
      const run = waiting.get(source);
      if (run && type.includes('.attempted.')) run.count = Number(data.output);
      if (run && type.includes('.terminated.') && waiting.delete(source))
        run.end(data.outcome === 'succeeded' ? run.count : NaN);
    },
  });
  const client = new Client({ url, token });
  return (id) =>
    new Promise((end, fail) => {
      waiting.set(`/runs/${id}`, { count: 0, end });
      client.runs.start(id, { blueprint: 'count', pool }).catch(fail);
    });
}
