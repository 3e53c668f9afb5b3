import { actOnWorkflow, checkSettledWorkflow, checkWorkflowEvent } from './workflow/workload.samples.js';
import { sendNextWorkflowCommand, WORKFLOW } from './workflow/workload.samples.js';

const STEPS = ['fetch', 'build', 'ship'];
const BLUEPRINT = { id: 'nightly', goal: 'Ship it', steps: STEPS.map((id) => ({ id, skill: id })) };
const REFLECTION = { by: 'rules', goalMet: true, summary: 'Done', worked: [], failed: [], lessons: [] };

export async function act(user) {
  const { client, random, recentId } = user;
  if (random.chance(0.5)) return actOnWorkflow(user);
  const id = recentId('run');
  if (random.chance(0.1)) return client.runs.cancel(id);
  await client.blueprints.publish(BLUEPRINT.id, { definition: BLUEPRINT });
  return client.runs.start(id, { blueprint: BLUEPRINT.id });
}

/** Sends the one command that takes a run one step further. */
async function sendNextCommand({ client, random, pause }, run, lease) {
  const { id, phase, stepCount, stepsDone: index, provenance, blueprint } = run;
  const advance = (to) => client.runs.advance(id, { lease, to });
  if (phase === 'initialized') return advance('loaded');
  if (phase === 'loaded') return advance('planning');
  if (phase === 'planning' && stepCount === null) {
    const decisions = STEPS.map((step) => ({ step, skill: step, reason: 'The blueprint has it' }));
    return client.runs.plan(id, { lease, by: 'blueprint', decisions });
  }
  if (phase === 'planning') return advance('executing');
  if (phase === 'executing' && index < stepCount) {
    const attempt = { lease, index, step: STEPS[index], skill: STEPS[index], attempt: 1 };
    await client.runs.begin(id, attempt);
    const durationMs = random.between(0, 3000);
    await pause(durationMs);
    const startedAt = new Date(Date.now() - durationMs).toISOString();
    return client.runs.attempt(id, { ...attempt, status: 'succeeded', next: 'continue', startedAt, durationMs });
  }
  if (phase === 'executing') return advance('reflecting');
  if (phase === 'reflecting' && !provenance) return client.runs.reflect(id, { lease, ...REFLECTION });
  if (phase !== 'reflecting') return advance('terminated');
  await client.blueprints.record(blueprint.id, { run: id });
  return advance('persisted');
}

export const work = {
  isWaiting: ({ state }) => state === 'queued',
  async claim(worker, id, { ttlMs, options }) {
    const input = { worker: worker.name, ttlMs, workflows: [WORKFLOW] };
    const { lease, entity } = await worker.client.runs.claim(id, input, options);
    async function run(held) {
      let current = entity;
      while (current.state === 'running' && !held.signal.aborted) {
        const reply = await (current.workflow ? sendNextWorkflowCommand : sendNextCommand)(worker, current, lease);
        current = reply.entity;
      }
    }
    return { lease, run };
  },
};

/** No finished step runs twice. */
export function checkEvent(recorded, earlier) {
  if (recorded.state.flow.workflow) return checkWorkflowEvent(recorded, earlier);
  const { name, data } = recorded;
  if (name !== 'began' && name !== 'attempted') return undefined;
  const isFinished = earlier.some((event) => event.name === 'attempted' && event.data.index === data.index);
  return isFinished ? `runs the finished step ${data.step} again` : undefined;
}

export function checkSettled(run, events, history) {
  const { id, state, outcome } = run;
  // The summary of a deleted run has no blueprint.
  const { blueprint } = events[0].data;
  if (state !== 'ended') return `is still ${state}`;
  if (!blueprint) return checkSettledWorkflow(run, events, history);
  const uses = history.eventsOf('blueprint', blueprint.id).filter(({ data }) => data.provenance?.run === id);
  const isCountedOnce = outcome === 'succeeded' ? uses.length === 1 : uses.length <= 1;
  return isCountedOnce ? undefined : `is in its blueprint's record ${uses.length} times`;
}
