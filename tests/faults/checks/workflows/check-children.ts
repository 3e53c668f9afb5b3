import { UNDO_SUFFIX } from '../../workloads/workflow-plan.js';
import { eventsNamed, timeMsOf, type ReportViolation } from '../stored-events.js';
import { endOf, type WorkflowTrace } from './workflow-trace.js';

/** Checks that each wait for a child started one run, which ended before its parent compensated or ended. */
export function checkChildren(parent: WorkflowTrace, children: WorkflowTrace[], report: ReportViolation): void {
  const waitCount = eventsNamed(parent.events, 'awaited').filter(({ event }) => event.data.kind === 'child').length;
  const startCount = children.flatMap(({ events }) => eventsNamed(events, 'initialized')).length;
  if (startCount !== waitCount) {
    report('child not started once', `it waited for ${waitCount} children, and started ${startCount}`);
  }

  const parentEnd = endOf(parent);
  const firstUndo = parent.calls.find(({ step }) => step.endsWith(UNDO_SUFFIX));
  for (const child of children) {
    const childEnd = endOf(child);
    if (parentEnd && (!childEnd || childEnd.position > parentEnd.position)) {
      report('child outlived parent', `${child.id} had not ended at ${parentEnd.position}`);
    } else if (childEnd && firstUndo && firstUndo.beganMs < timeMsOf(childEnd)) {
      report('child outlived parent', `${firstUndo.step} began before ${child.id} had ended`);
    }
  }
}
