import { formatCount } from '../../core/index.js';
import type { OpenAttempt, RunChange, RunData } from './events.js';
import { narrateWorkflow } from './workflow/narrate.js';

const REQUEUE_REASONS: Record<string, string> = {
  report: 'its worker gave it back',
  between_steps: 'its worker gave it back between steps',
  agent_held: 'its agent is paused or stopped',
  throttled: 'its throttle is full',
  lease_expired: 'its worker fell silent',
  restored: 'a restore voided its lease',
};

/**
 * Describes a run's event for people, as the rest of a sentence that begins with the run's id.
 * The registry's view stores these texts in the run's log, and a run's exported files have them too.
 */
export function narrateRun(change: RunChange): string {
  const { name, data } = change;
  switch (name) {
    case 'initialized':
      return describeStart(data);
    case 'loaded': {
      const workingMemory = data.inherits ? `, and the working memory of ${data.inherits}` : '';
      return `recalled ${countMemories(data.memories)}${workingMemory}`;
    }
    case 'planned':
      return `got a plan of ${formatCount(data.decisions.length, 'step')} from the ${data.by}`;
    case 'began':
      return `began attempt ${data.attempt} of step ${data.step}`;
    case 'attempted':
      return describeAttempt(data);
    case 'called':
      return describeModelCall(data);
    case 'reflected':
      return `judged its goal ${data.goalMet ? 'met' : 'not met'}: ${data.summary}`;
    case 'persisted':
      return `kept ${countMemories(data.memories)}`;
    case 'terminated':
      return describeEnd(data);
    case 'warned':
      return `has a warning: ${data.message}`;
    case 'asked':
      return `waits for a person at ${data.step}: ${data.message}`;
    case 'approved':
    case 'rejected': {
      const note = data.note ? `: ${data.note}` : '';
      return `had step ${data.step} ${name}${note}`;
    }
    case 'claimed':
      return `was taken by the worker ${data.worker}`;
    case 'requeued':
      return `waits for a worker, because ${whyRequeued(data.trigger)}${duringStep(data.cutShort)}`;
    case 'planning':
    case 'executing':
    case 'reflecting':
      return `began ${name}`;
    case 'deleted':
    case 'erased':
      return `was ${name}`;
    default:
      return narrateWorkflow(change);
  }
}

/** Explains why a run's lease ended, from the trigger of its `requeued` event. */
export function whyRequeued(trigger: string): string {
  return REQUEUE_REASONS[trigger] ?? trigger;
}

function describeStart({ blueprint, workflow, parent, agent, from, schedule }: RunData<'initialized'>): string {
  const source = blueprint ? `version ${blueprint.version} of ${blueprint.id}` : `the workflow ${workflow}`;
  const started = `was started from ${source}, for the agent ${agent}`;
  if (parent) return `${started}, as a child of ${parent.run}`;
  if (schedule) return `${started}, by the schedule ${schedule}`;
  if (!from) return started;
  return `${started}, to repeat ${from.run} from ${from.step ?? 'its reflection'}`;
}

function describeAttempt({ step, attempt, status, error }: RunData<'attempted'>): string {
  if (status === 'cancelled') return `had step ${step} cancelled`;
  if (error) return `had step ${step} fail in attempt ${attempt}: ${error.message}`;
  return `had step ${step} ${status === 'succeeded' ? 'succeed' : status}`;
}

function describeModelCall({ model, purpose, step, error }: RunData<'called'>): string {
  const task = purpose === 'step' ? `do step ${step}` : purpose;
  const failure = error ? `: ${error.message}` : '';
  return `called ${model} to ${task}${failure}`;
}

function describeEnd({ outcome, error, working, cutShort }: RunData<'terminated'>): string {
  if (outcome === 'cancelled') return `was cancelled${duringStep(cutShort)}`;

  const workingMemory = working ? ', and kept its working memory' : '';
  if (outcome !== 'failed' || !error) return `${outcome}${workingMemory}`;

  const atStep = error.step ? `, at ${error.step}` : '';
  return `failed while ${error.phase}${atStep}: ${error.message}${workingMemory}`;
}

function duringStep(attempt: OpenAttempt | undefined): string {
  return attempt ? ` during step ${attempt.step}` : '';
}

function countMemories(memoryIds: readonly string[]): string {
  return formatCount(memoryIds.length, 'memory', 'memories');
}
