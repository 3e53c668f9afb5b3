// The fault suite's workflows. This file runs in the workers' processes.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { workflow, type StepContext, type Workflow, type WorkflowRun } from '../../../apps/worker/src/package.js';
import type { StepCall } from '../history.js';
import { APPROVAL_WAIT, APPROVED_STEP, PARENT_WORKFLOW, SIGNAL_COUNT, SIGNAL_NAME } from './workflow-plan.js';
import { THROTTLE, UNDO_SUFFIX } from './workflow-plan.js';

/** A step lasts long enough for faults and cancels to strike while it runs. */
const WORK_MS = 200;
const BACKOFF_MS = 100;
const NAP_MS = 200;
/** A child outlasts a client's poll, so that a client can cancel the parent while the child lives. */
const CHILD_NAP_MS = 500;
const FLAKY_STEP = 'flaky';

/**
 * Returns a parent and its child. Each returns every value that it was given, so its output shows what its last replay
 * saw. Every step has a compensation, and both pass themselves to `recordCall` as they begin.
 */
export function createWorkflows(recordCall: (call: StepCall) => void): Workflow[] {
  async function work(run: WorkflowRun, step: string, context: StepContext, undoes?: string): Promise<string> {
    const { attempt, idempotencyKey: key } = context;
    const output = randomUUID();
    recordCall({ run: run.id, step, attempt, key, output, undoes, beganMs: Date.now() });
    if (step === FLAKY_STEP && attempt === 1) throw new Error('The first attempt always fails');
    await sleep(WORK_MS);
    return output;
  }

  function runStep(run: WorkflowRun, step: string): Promise<string> {
    return run.step(step, (context) => work(run, step, context), {
      retries: 1,
      backoff: BACKOFF_MS,
      compensate: (result, context) => work(run, step + UNDO_SUFFIX, context, result),
    });
  }

  const child = workflow('errand', async (run, word: string) => {
    const fetched = await runStep(run, 'fetch');
    await run.sleep('nap', CHILD_NAP_MS);
    return [word, fetched];
  });

  const parent = workflow(PARENT_WORKFLOW, async (run, word: string) => {
    const [left, right] = await Promise.all([runStep(run, 'left'), runStep(run, 'right')]);
    const flaky = await runStep(run, FLAKY_STEP);
    await run.sleep('nap', NAP_MS);

    const signals: string[] = [];
    while (signals.length < SIGNAL_COUNT) signals.push(await run.signal<string>(SIGNAL_NAME));

    const errand = await run.child('errand', child, word, { throttle: THROTTLE });
    await run.approval(APPROVAL_WAIT, { question: 'May the trip go on?' });
    const last = await runStep(run, APPROVED_STEP);
    return { left, right, flaky, signals, errand, last };
  });

  return [parent, child];
}
