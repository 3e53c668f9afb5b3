// A peer for `npm run bench:peers`: Restate. Each agent is a virtual object, and the load goes straight to Restate's
// ingress. This file starts the Restate server, serves the object's handlers, and registers them with the server.
import { spawn } from 'node:child_process';
import { createServer } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createEndpointHandler, object, type ObjectContext } from '@restatedev/restate-sdk';
import { DATA_DIR, PORTS } from './http-server.ts';
import { isAllowedTransition, type Transition } from './workload.ts';

const [ingressPort, adminPort, nodePort, handlersPort] = PORTS;
const program = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;
// Restate syncs its writes by default. Two partitions suit two cores better than its default of 24. No journals need to
// be retained, because each agent's history is in its state.
const settings = {
  DISABLE_TELEMETRY: 'true',
  LOG_FILTER: 'warn',
  LISTEN_MODE: 'tcp',
  BIND_PORT: String(nodePort),
  BIND_IP: '127.0.0.1',
  ADVERTISED_HOST: '127.0.0.1',
  INGRESS__BIND_ADDRESS: `127.0.0.1:${ingressPort}`,
  ADMIN__BIND_ADDRESS: `127.0.0.1:${adminPort}`,
  DEFAULT_NUM_PARTITIONS: '2',
  DEFAULT_JOURNAL_RETENTION: '0s',
};
const env = Object.fromEntries(Object.entries(settings).map(([name, value]) => [`RESTATE_${name}`, value]));
spawn(fileURLToPath(import.meta.resolve(program)), ['--no-logo'], { cwd: DATA_DIR, env, stdio: 'inherit' });

const statesOf = async (context: ObjectContext): Promise<string[]> => (await context.get<string[]>('states')) ?? [];
const handlers = {
  create(context: ObjectContext): Promise<boolean> {
    context.set('states', ['starting']);
    return Promise.resolve(true);
  },
  async transition(context: ObjectContext, transition: Transition): Promise<boolean> {
    const states = await statesOf(context);
    const isAllowed = isAllowedTransition(states.at(-1) ?? '', transition);
    if (isAllowed) context.set('states', [...states, transition.to]);
    return isAllowed;
  },
  history: async (context: ObjectContext) => (await statesOf(context)).slice(1),
};
createServer(createEndpointHandler({ services: [object({ name: 'agent', handlers })] })).listen(
  handlersPort,
  '127.0.0.1',
);

const deployment = {
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: `{"uri":"http://127.0.0.1:${handlersPort}"}`,
};
// The registration fails until the server has started.
for (;;) {
  const response = await fetch(`http://127.0.0.1:${adminPort}/deployments`, deployment).catch(() => undefined);
  if (response?.ok) break;
  await sleep(200);
}
