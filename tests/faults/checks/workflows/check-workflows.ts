import type { ObservedWorkflow, StepCall, StoredEvent, Violation } from '../../history.js';
import { THROTTLE, UNDO_SUFFIX } from '../../workloads/workflow-plan.js';
import { eventsNamed, groupBy, reporterFor } from '../stored-events.js';
import { checkChildren } from './check-children.js';
import { checkCompensations } from './check-compensations.js';
import { checkOutcomes } from './check-outcomes.js';
import { checkStepCalls } from './check-step-calls.js';
import { checkThrottle } from './check-throttle.js';
import { checkClientInput, checkEachWaitEndsOnce } from './check-waits.js';
import { finalOutcomeOf, type WorkflowTrace } from './workflow-trace.js';

/** One run that a client started, and the runs that name it as their parent. */
interface Family {
  run: ObservedWorkflow;
  parent: WorkflowTrace;
  children: WorkflowTrace[];
}

/**
 * The fault suite's check of its workflows. It compares what the clients were told, and which steps were really called,
 * with the log. It reads the events without the run's own fold.
 */
export function checkWorkflows(
  runs: readonly ObservedWorkflow[],
  log: readonly StoredEvent[],
  calls: readonly StepCall[],
): Violation[] {
  const violations: Violation[] = [];
  const families = familiesOf(runs, log, calls);

  for (const { run, parent, children } of families) {
    const report = reporterFor(run.id, violations);
    if (parent.events[0]?.position !== run.position) report('lost', `its start is not at ${run.position}`);
    checkClientInput(run, parent, report);
    checkChildren(parent, children, report);
    checkOutcomes(run, parent, children, report);
  }

  const traces = families.flatMap(tracesOf);
  for (const trace of traces) {
    const report = reporterFor(trace.id, violations);
    checkStepCalls(trace, report);
    checkEachWaitEndsOnce(trace, report);
    checkCompensations(trace, report);
  }

  checkThrottle(admissionsIn(log), traces, reporterFor(THROTTLE.key, violations));
  return violations;
}

/** The workflows' line in the suite's report. */
export function summarizeWorkflows(
  runs: readonly ObservedWorkflow[],
  log: readonly StoredEvent[],
  calls: readonly StepCall[],
): string {
  const families = familiesOf(runs, log, calls);
  const events = families.flatMap(tracesOf).flatMap((trace) => trace.events);
  const children = families.flatMap((family) => family.children);
  const takeovers = eventsNamed(events, 'requeued').filter(({ event }) => event.data.trigger !== 'throttled');
  const distinctAttempts = new Set(calls.map(({ run, step, attempt }) => `${run} ${step} ${attempt}`));
  return (
    `${runs.length} workflows: ${countOutcomes(families.map(({ parent }) => parent))}. ` +
    `${children.length} children: ${countOutcomes(children)}. ` +
    `${runs.flatMap(({ signals }) => signals).length} signals, ${admissionsIn(log).length} admissions, ` +
    `${calls.filter(({ step }) => step.endsWith(UNDO_SUFFIX)).length} compensations; ` +
    `${takeovers.length} taken from a worker or given back, and ${calls.length - distinctAttempts.size} steps run again`
  );
}

function familiesOf(
  runs: readonly ObservedWorkflow[],
  log: readonly StoredEvent[],
  calls: readonly StepCall[],
): Family[] {
  const runEvents = log.filter(({ event }) => event.source.startsWith('/runs/'));
  const eventsByRun = groupBy(runEvents, ({ event }) => event.source.slice('/runs/'.length));
  const callsByRun = groupBy(calls, ({ run }) => run);
  const traceOf = (id: string): WorkflowTrace => ({
    id,
    events: eventsByRun.get(id) ?? [],
    calls: callsByRun.get(id) ?? [],
  });
  const tracesByParent = groupBy([...eventsByRun.keys()].map(traceOf), parentIdOf);
  return runs.map((run) => ({ run, parent: traceOf(run.id), children: tracesByParent.get(run.id) ?? [] }));
}

function parentIdOf({ events }: WorkflowTrace): string {
  return (events[0]?.event.data.parent as { run: string } | undefined)?.run ?? '';
}

function tracesOf({ parent, children }: Family): WorkflowTrace[] {
  return [parent, ...children];
}

function admissionsIn(log: readonly StoredEvent[]): StoredEvent[] {
  return log.filter(({ event }) => event.source === `/throttles/${THROTTLE.key}`);
}

function countOutcomes(traces: WorkflowTrace[]): string {
  const counts = [...groupBy(traces, (trace) => finalOutcomeOf(trace) ?? 'not ended')].sort(([a], [b]) =>
    a.localeCompare(b),
  );
  return counts.map(([outcome, { length }]) => `${length} ${outcome}`).join(', ');
}
