import { spawn } from 'node:child_process';
import { createServer } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createEndpointHandler, object, type ObjectContext } from '@restatedev/restate-sdk';
import { DATA_DIR, PORTS } from './front.ts';
import { mayMove, type Move } from './work.ts';

const [ingress, admin, node, own] = PORTS;
const program = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;
// It syncs by default. Two partitions suit two cores better than its 24, and with the history in state it needs no journals.
const settings = {
  ...{ DISABLE_TELEMETRY: 'true', LOG_FILTER: 'warn', LISTEN_MODE: 'tcp', BIND_PORT: String(node) },
  ...{ BIND_IP: '127.0.0.1', ADVERTISED_HOST: '127.0.0.1' },
  ...{ INGRESS__BIND_ADDRESS: `127.0.0.1:${ingress}`, ADMIN__BIND_ADDRESS: `127.0.0.1:${admin}` },
  ...{ DEFAULT_NUM_PARTITIONS: '2', DEFAULT_JOURNAL_RETENTION: '0s' },
};
const env = Object.fromEntries(Object.entries(settings).map(([name, value]) => [`RESTATE_${name}`, value]));
spawn(fileURLToPath(import.meta.resolve(program)), ['--no-logo'], { cwd: DATA_DIR, env, stdio: 'inherit' });

const statesOf = async (context: ObjectContext): Promise<string[]> => (await context.get<string[]>('states')) ?? [];
const handlers = {
  create: (context: ObjectContext) => Promise.resolve((context.set('states', ['starting']), true)),
  async transition(context: ObjectContext, move: Move): Promise<boolean> {
    const states = await statesOf(context);
    const allowed = mayMove(states.at(-1) ?? '', move);
    if (allowed) context.set('states', [...states, move.to]);
    return allowed;
  },
  history: async (context: ObjectContext) => (await statesOf(context)).slice(1),
};
createServer(createEndpointHandler({ services: [object({ name: 'agent', handlers })] })).listen(own, '127.0.0.1');

const deployment = {
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: `{"uri":"http://127.0.0.1:${own}"}`,
};
while (!(await fetch(`http://127.0.0.1:${admin}/deployments`, deployment).catch(() => undefined))?.ok) await sleep(200);
