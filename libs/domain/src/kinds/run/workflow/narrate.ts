import type { RunData } from '../events.js';
import type { WorkflowChange } from './events.js';

/** Describes an event of a run's waits or family, as the rest of a sentence that begins with the run's id. */
export function narrateWorkflow({ name, data }: WorkflowChange): string {
  switch (name) {
    case 'awaited':
      return describeWait(data);
    case 'resolved':
      return describeResolution(data);
    case 'signalled':
      return `got the signal ${data.name}, and keeps it until it waits for it`;
    case 'suspended':
      return 'has nothing to do but wait, and needs no worker meanwhile';
    case 'unwinding':
      return data.error ? `is undoing its work, because it failed: ${data.error.message}` : 'is being cancelled';
    case 'dispatched':
      return `${data.action === 'start' ? 'started' : 'cancelled'} its child ${data.child}`;
    case 'reported':
      return 'told its parent of its outcome';
    case 'declined':
      return `waits for a worker that can run it, since the worker ${data.worker} lacks its workflow or is too old`;
  }
}

function describeWait({ step, kind, until, signal, question, workflow, blueprint }: RunData<'awaited'>): string {
  const deadline = until ? ` until ${until}` : '';
  if (kind === 'sleep') return `sleeps at ${step}${deadline}`;
  if (kind === 'signal') return `waits for the signal ${signal}${deadline}`;
  if (kind === 'approval') return `waits for a person at ${step}${deadline}: ${question}`;
  return `waits at ${step} for a child that runs ${workflow ?? blueprint}`;
}

function describeResolution({ step, kind, error, note }: RunData<'resolved'>): string {
  if (error) return `had its wait at ${step} fail: ${error.message}`;
  if (kind === 'sleep') return `woke from its sleep at ${step}`;
  if (kind === 'signal') return `got the signal ${step}`;
  if (kind === 'approval') return note ? `had ${step} approved: ${note}` : `had ${step} approved`;
  return `got the result of its child ${step}`;
}
