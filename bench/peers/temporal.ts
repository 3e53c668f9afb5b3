// A peer for `npm run bench:peers`: Temporal. This file starts Temporal's development server on SQLite with every write
// synced, and a worker for the workflows in `temporal-workflows.ts`.
import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { DATA_DIR, PORTS, servePeer } from './http-server.ts';

const [, grpcPort, httpPort, metricsPort] = PORTS;
const flags = `server start-dev --headless --log-level error --ip 127.0.0.1 --port ${grpcPort} --http-port ${httpPort}
  --metrics-port ${metricsPort} --db-filename data.sqlite --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=FULL
  --dynamic-config-value frontend.enableServerVersionCheck=false`;
const env = { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' };
spawn('temporal', flags.split(/\s+/), { cwd: DATA_DIR, env, stdio: 'inherit' });

async function connectOnceStarted(): Promise<NativeConnection> {
  for (;;) {
    const connection = await NativeConnection.connect({ address: `127.0.0.1:${grpcPort}` }).catch(() => undefined);
    if (connection) return connection;
    await sleep(200);
  }
}

const connection = await connectOnceStarted();
const { workflow } = new Client({ connection });
const taskQueue = 'peer';
const worker = await Worker.create({
  connection,
  taskQueue,
  workflowsPath: fileURLToPath(new URL('temporal-workflows.ts', import.meta.url)),
  activities: { add: (count: number) => Promise.resolve(count + 1) },
  maxCachedWorkflows: 2000,
  maxConcurrentWorkflowTaskExecutions: 64,
  maxConcurrentWorkflowTaskPolls: 16,
});

servePeer({
  // The query makes the worker load the workflow into its cache before the measurement begins.
  create: async (workflowId) => (await workflow.start('agent', { workflowId, taskQueue })).query('history'),
  transition: (id, transition) => workflow.getHandle(id).executeUpdate('transition', { args: [transition] }),
  history: (id) => workflow.getHandle(id).query('history'),
  run: (workflowId) => workflow.execute<() => Promise<number>>('count', { workflowId, taskQueue }),
});
await worker.run();
