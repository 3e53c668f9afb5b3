import { isDeepStrictEqual } from 'node:util';
import type { ObservedWorkflow } from '../../history.js';
import { eventsNamed, type ReportViolation } from '../stored-events.js';
import { endOf, finalOutcomeOf, mayBeGivenUp, parseValue, resultOf, type WorkflowTrace } from './workflow-trace.js';

const GIVEN_UP = 'failed: workers_lost';

/** Checks that a parent and its children have ended, each with the outcome and the output that its client caused. */
export function checkOutcomes(
  run: ObservedWorkflow,
  parent: WorkflowTrace,
  children: WorkflowTrace[],
  report: ReportViolation,
): void {
  const outputOfChild = (child: WorkflowTrace): unknown => [run.word, resultOf(child, 'fetch')];
  const hasParentUnwound = eventsNamed(parent.events, 'unwinding').length > 0;
  for (const child of children) {
    checkEnd(child, hasParentUnwound ? ['succeeded', 'cancelled'] : ['succeeded'], outputOfChild(child), report);
  }

  const outcomes = [outcomeCausedBy(run)];
  if (children.some((child) => finalOutcomeOf(child) === GIVEN_UP)) outcomes.push('failed: child_failed');
  const output = {
    left: resultOf(parent, 'left'),
    right: resultOf(parent, 'right'),
    flaky: resultOf(parent, 'flaky'),
    signals: run.signals.map(({ value }) => value),
    errand: children.map(outputOfChild)[0],
    last: resultOf(parent, 'last'),
  };
  checkEnd(parent, outcomes, output, report);
}

function outcomeCausedBy({ cancelled, answer }: ObservedWorkflow): string {
  if (cancelled) return 'cancelled';
  return answer === 'rejected' ? 'failed: rejected' : 'succeeded';
}

function checkEnd(trace: WorkflowTrace, outcomes: string[], output: unknown, report: ReportViolation): void {
  const outcome = finalOutcomeOf(trace);
  if (!outcome) return report('run not ended', `${trace.id} has no terminated event`);

  const isAllowed = outcomes.includes(outcome) || (outcome === GIVEN_UP && mayBeGivenUp(trace));
  if (!isAllowed) {
    return report('wrong outcome', `${trace.id} should have ${outcomes.join(' or ')}, and has ${outcome}`);
  }

  const storedOutput = parseValue(endOf(trace)?.event.data.output);
  if (outcome === 'succeeded' && !isDeepStrictEqual(storedOutput, output)) {
    report('wrong output', `${trace.id} returned ${JSON.stringify(storedOutput)}, not ${JSON.stringify(output)}`);
  }
}
