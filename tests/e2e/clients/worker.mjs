// Usage: worker.mjs POOL. A worker whose workflow runs the program in its input from a step, behind `run.proxy()`.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Worker, workflow } from 'wakeline/worker';

const agent = workflow('agent', (run, { command: [program, ...args] }) =>
  run.step('program', async () => {
    const { baseURL, apiKey } = run.proxy('openai');
    const env = { ...process.env, WAKELINE_TOKEN: undefined, OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey };
    const { stdout } = await promisify(execFile)(program, args, { env });
    return stdout.trim();
  }),
);

new Worker({ workflows: [agent], pool: process.argv[2], ttlMs: 3000 });
