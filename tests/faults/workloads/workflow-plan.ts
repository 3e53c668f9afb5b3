// The names that the fault suite's workflows, their clients and their checks share.
import type { ThrottleRule } from '@wakeline/domain';

export const WORKFLOW_POOL = 'workflows';
export const PARENT_WORKFLOW = 'trip';
export const SIGNAL_NAME = 'go';
/** A parent waits for this many signals, and its client sends as many. */
export const SIGNAL_COUNT = 2;
export const APPROVAL_WAIT = 'review';
/** The step that runs only after an approval. */
export const APPROVED_STEP = 'last';
/** The engine adds this to a step's name, to name the step's compensation. */
export const UNDO_SUFFIX = '#undo';
/** Every child has this throttle, and so do some parents. */
export const THROTTLE = { key: 'trips', concurrency: 1 } satisfies ThrottleRule;
