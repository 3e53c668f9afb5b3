import type { Step } from '@wakeline/domain';
import type { Scopes } from '../scopes.js';

/** One doing of a step. A loop has a task for each of its items, and any other step is one task. */
export interface Task<S extends Step = Step> {
  step: S;
  /** The step's place in the plan. */
  index: number;
  /** The step's id. For an item, that is followed by a `#` and the item's number, from 1. */
  name: string;
  /** The item's place in its list, from 0. */
  item?: number;
  scopes: Scopes;
  /** What the person wrote who answered the step's `approval`, if that is an object. */
  note?: string | undefined;
}
