// The simulator's workflow. It follows the worker protocol by hand, and finds its place by the run's `sequence`.
export const WORKFLOW = 'order';

const stepOf = (step, more) => ({ step, index: 0, skill: 'function', attempt: 1, durationMs: 1, ...more });

/** The waits are open at the same time. A child has no child of its own. */
function reportsOf({ parent }) {
  return [
    ['attempt', stepOf('book', { hasCompensation: true })],
    ['wait', { step: 'nap', kind: 'sleep', duration: '2s' }],
    ['wait', { step: 'paid', kind: 'signal', signal: 'paid', duration: '4s' }],
    ['wait', { step: 'check', kind: 'approval', question: 'Ship it?', duration: '3s' }],
    parent ? ['attempt', stepOf('pack')] : ['wait', { step: 'ship', kind: 'child', workflow: WORKFLOW }],
  ];
}

export function actOnWorkflow({ client, random, recentId }) {
  const id = recentId('order');
  const verb = random.pick(['start', 'start', 'start', 'signal', 'signal', 'approve', 'reject', 'cancel']);
  const inputs = { start: { workflow: WORKFLOW }, signal: { name: 'paid', value: random.between(0, 1e9) } };
  return client.runs[verb](id, inputs[verb] ?? {});
}

export function sendNextWorkflowCommand({ client }, run, lease) {
  const { id, sequence, revision, waits, unwinding } = run;
  const [verb, report] = (!unwinding && reportsOf(run)[sequence]) || [];
  if (verb === 'wait') return client.runs.wait(id, { lease, sequence: sequence + 1, ...report });
  if (verb === 'attempt') {
    const result = { status: 'succeeded', next: 'continue', startedAt: new Date(Date.now()).toISOString() };
    return client.runs.attempt(id, { lease, sequence: sequence + 1, ...report, ...result });
  }
  if (waits.length > 0) return client.runs.suspend(id, { lease, revision });
  return client.runs.finish(id, { lease, hasUnwound: unwinding !== null });
}

/** A step or a wait is recorded once. A wait ends once, and no sleep ends early. */
export function checkWorkflowEvent({ name, data, event }, earlier) {
  if (!['attempted', 'awaited', 'resolved'].includes(name)) return undefined;
  const earlierOfStep = (wanted) => earlier.find((other) => other.name === wanted && other.data.step === data.step);
  if (earlierOfStep(name)) return `records ${data.step} again`;
  const isEarly = name === 'resolved' && data.kind === 'sleep' && event.time < earlierOfStep('awaited').data.until;
  return isEarly ? `ends the sleep ${data.step} early` : undefined;
}

/** A kept signal is taken in its turn. A child is started once, and has ended before its parent ends. */
export function checkSettledWorkflow({ id }, events, history) {
  const named = (wanted) => events.filter(({ name }) => name === wanted);
  const [firstKept] = named('signalled');
  const taken = named('resolved').find(({ data }) => data.kind === 'signal');
  if (firstKept && taken && firstKept.position < taken.position && firstKept.data.value !== taken.data.value) {
    return 'has not taken the signal that it had kept';
  }

  const childStarts = history.events.filter(({ name, data }) => name === 'initialized' && data.parent?.run === id);
  const wantedCount = named('awaited').filter(({ data }) => data.kind === 'child').length;
  if (childStarts.length !== wantedCount) return `has ${childStarts.length} children, and not ${wantedCount}`;

  const endOf = (runId) => history.eventsOf('run', runId).find(({ name }) => name === 'terminated')?.position;
  const lateChild = childStarts.find((child) => !(endOf(child.id) < endOf(id)));
  return lateChild && `has ended before its child ${lateChild.id}`;
}
