// The example's workflows in a worker that logs each call to the outside world, and that kills itself in each call's
// first run. So a worker dies in every step.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { Worker } from 'wakeline/worker';
import { triageWorkflows } from '../../../examples/triage/workflows.mjs';

const [logPath] = process.argv.slice(2);

function logCall(call) {
  const earlier = existsSync(logPath) ? readFileSync(logPath, 'utf8').split('\n') : [];
  appendFileSync(logPath, `${call}\n`);
  if (!earlier.includes(call)) process.kill(process.pid, 'SIGKILL');
}

const desk = {
  fetchTickets() {
    logCall('fetch');
    return [1, 2].map((id) => ({ id, title: `Ticket ${id}` }));
  },
  classify({ id }) {
    logCall(`classify-${id}`);
    return { label: 'bug', confidence: id === 1 ? 1 : 0 };
  },
  post: (text) => logCall(`post ${text}`),
};

new Worker({ workflows: triageWorkflows(desk), pool: 'triage', ttlMs: 2000 });
