// Node loads this file into each worker's process, before `wakeline serve worker`, which can't be given workflows. So
// every fault of a worker also hits a worker of workflows, and the suite needs no more processes.
import { appendFileSync } from 'node:fs';
import { Worker } from '../../../apps/worker/src/package.js';
import { WORKFLOW_POOL } from '../workloads/workflow-plan.js';
import { createWorkflows } from '../workloads/workflows.js';

const { env } = process;

// Each call is one short append, so a kill can't leave half a line, and the lines of two workers can't mix.
const workflows = createWorkflows((call) => appendFileSync(env.STEP_CALLS_FILE ?? '', `${JSON.stringify(call)}\n`));

const worker = new Worker({
  url: env.WAKELINE_NATS_URL,
  pool: WORKFLOW_POOL,
  workflows,
  ttlMs: Number(env.WAKELINE_TURN_TTL_MS),
  graceMs: Number(env.WAKELINE_TURN_GRACE_MS),
});
process.once('SIGTERM', () => void worker.stop());
