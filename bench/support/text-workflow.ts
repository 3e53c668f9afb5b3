// A workflow whose steps return text, for the benchmarks of disk use.
import { randomBytes } from 'node:crypto';
import { Worker, workflow } from '../../apps/worker/src/package.js';
import { defer } from '../../tests/support/scope.js';

export const TEXT_WORKFLOW = 'text';
const TEXT_CHARS = 1024;

/** Random, so that Postgres can't compress it, as it would some of real text. */
export function randomText(): string {
  return randomBytes(TEXT_CHARS / 2).toString('hex');
}

/** Starts a worker for the pool `text`. A run's input is its number of steps, each of which returns 1 KiB. */
export function startTextWorker(natsUrl: string): void {
  const textWorkflow = workflow(TEXT_WORKFLOW, async (run, stepCount: number) => {
    for (let index = 0; index < stepCount; index++) await run.step(`s${index}`, randomText);
  });
  const logger = { info: () => undefined, warn: console.error, error: console.error };
  const worker = new Worker({ url: natsUrl, pool: TEXT_WORKFLOW, maxRuns: 256, logger, workflows: [textWorkflow] });
  defer(() => worker.stop());
}
