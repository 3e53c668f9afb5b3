import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { DATA_DIR, PORTS, serve } from './front.ts';

const [, grpc, http, metrics] = PORTS;
const flags = `server start-dev --headless --log-level error --ip 127.0.0.1 --port ${grpc} --http-port ${http}
  --metrics-port ${metrics} --db-filename data.sqlite --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=FULL
  --dynamic-config-value frontend.enableServerVersionCheck=false`;
const env = { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' };
spawn('temporal', flags.split(/\s+/), { cwd: DATA_DIR, env, stdio: 'inherit' });

let connection: NativeConnection | undefined;
while (!(connection = await NativeConnection.connect({ address: `127.0.0.1:${grpc}` }).catch(() => undefined)))
  await sleep(200);
const { workflow } = new Client({ connection });
const taskQueue = 'peer';
const worker = await Worker.create({
  ...{ connection, taskQueue, workflowsPath: fileURLToPath(new URL('temporal-workflows.ts', import.meta.url)) },
  activities: { add: (count: number) => Promise.resolve(count + 1) },
  ...{ maxCachedWorkflows: 2000, maxConcurrentWorkflowTaskExecutions: 64, maxConcurrentWorkflowTaskPolls: 16 },
});

serve({
  // Once it answers a query, the worker has it in its cache.
  create: async (workflowId) => (await workflow.start('agent', { workflowId, taskQueue })).query('history'),
  transition: (id, move) => workflow.getHandle(id).executeUpdate('transition', { args: [move] }),
  history: (id) => workflow.getHandle(id).query('history'),
  run: (workflowId) => workflow.execute<() => Promise<number>>('count', { workflowId, taskQueue }),
});
await worker.run();
