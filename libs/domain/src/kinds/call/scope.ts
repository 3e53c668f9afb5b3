// Whom a call is for, and the selectors by which budgets, lists and reports pick calls.
import { z } from 'zod';
import { boundedText, Id, LIMITS, Name } from '../../core/index.js';

/** Whom a call is for. Lifecycle works it out from the call's key, token, run or conversation. */
export const CallScope = z.object({
  source: z.enum(['proxy', 'run', 'conversation']).describe('What made the call'),
  owner: z.string().describe('The owner of the token under which the work was started'),
  agent: z.string().optional(),
  labels: z.array(z.string()).describe("The agent's labels when the call began, each as key=value"),
  runs: z.array(z.string()).describe("The call's run, and then each run above it"),
  board: z.string().optional(),
  item: z.string().optional(),
});
export type CallScope = z.infer<typeof CallScope>;

const Label = boundedText(2 * LIMITS.nameChars + 1).regex(/^[^=]+=/, 'must be key=value');

/** Picks the calls that have all the given fields. */
export const CallSelector = z.object({
  agent: Id.optional().describe("Only this agent's calls"),
  label: Label.optional().describe('Only the calls of agents with this label, as key=value'),
  owner: Name.optional().describe("Only this owner's calls"),
  run: Id.optional().describe('Only the calls of this run and all its children'),
});
export type CallSelector = z.infer<typeof CallSelector>;

export function selects({ agent, label, owner, run }: CallSelector, scope: CallScope): boolean {
  return (
    (agent === undefined || agent === scope.agent) &&
    (label === undefined || scope.labels.includes(label)) &&
    (owner === undefined || owner === scope.owner) &&
    (run === undefined || scope.runs.includes(run))
  );
}

/** Leaves out every field that is not a part of the selector. */
export function selectorOf({ agent, label, owner, run }: CallSelector): CallSelector {
  return { agent, label, owner, run };
}
