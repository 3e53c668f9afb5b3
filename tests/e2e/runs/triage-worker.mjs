// The example's workflows in a worker that logs each call to the outside world, and that kills itself in each call's
// first run. So a worker dies in every step.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { Client } from 'wakeline';
import { Worker } from 'wakeline/worker';
import { triageWorkflows } from '../../../examples/triage/workflows.mjs';

const [logPath] = process.argv.slice(2);

function logCall(call) {
  const earlier = existsSync(logPath) ? readFileSync(logPath, 'utf8').split('\n') : [];
  appendFileSync(logPath, `${call}\n`);
  if (!earlier.includes(call)) process.kill(process.pid, 'SIGKILL');
}

/** Otherwise a death in one step could cut off the report of the step beside it, which would then rightly run again. */
async function untilStepsDone(count) {
  const client = new Client();
  const isThere = ({ stepsDone }) => stepsDone === count;
  while (!(await client.runs.list({ workflow: 'triage', state: 'running' })).items.some(isThere)) await delay(20);
}

const desk = {
  fetchTickets() {
    logCall('fetch');
    return [1, 2].map((id) => ({ id, title: `Ticket ${id}` }));
  },
  async classify({ id }) {
    await untilStepsDone(id);
    logCall(`classify-${id}`);
    return { label: 'bug', confidence: id === 1 ? 1 : 0 };
  },
  post: (text) => logCall(`post ${text}`),
};

new Worker({ workflows: triageWorkflows(desk), pool: 'triage', ttlMs: 2000 });
