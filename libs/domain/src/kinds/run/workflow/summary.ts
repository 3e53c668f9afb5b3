// What the API shows of a run's waits and its family.
import { z } from 'zod';
import { Time } from '../../../core/index.js';
import { ParentRef, WaitData, workflowEvents } from './events.js';
import type { OpenWait, WorkflowState } from './state.js';

const MAX_WAITS_IN_SUMMARY = 10;

/** Something that a run is waiting for. */
export const WaitEntry = WaitData.omit({ input: true, schema: true }).extend({
  since: Time,
  schema: z.record(z.string(), z.unknown()).optional().describe('The JSON Schema of the answer'),
  child: z.string().optional().describe("The child's run"),
});
export type WaitEntry = z.infer<typeof WaitEntry>;

const BriefWait = WaitEntry.pick({ step: true, kind: true, since: true, until: true, signal: true, child: true });

export const WorkflowSummary = z.object({
  workflow: z.string().nullable().describe('Null for the run of a blueprint'),
  parent: ParentRef.nullable().describe('The run that started this run as its child'),
  output: z.unknown().describe("What the workflow returned, or the output of the blueprint's last step"),
  waits: z.array(BriefWait).describe('The ten oldest of the things that the run waits for'),
  unwinding: workflowEvents.unwinding.shape.outcome
    .nullable()
    .describe('The outcome that the run will have, once its children are cancelled and its steps compensated'),
  declinedBy: z
    .string()
    .nullable()
    .describe('A worker that lacks the workflow or is too old, while no other has claimed the run'),
});
export type WorkflowSummary = z.infer<typeof WorkflowSummary>;

/** `flow` is missing in the rows of a view that is still being rebuilt. */
export function summarizeWorkflow(flow: WorkflowState | undefined, hasEnded: boolean): WorkflowSummary {
  const waits = flow && !hasEnded ? flow.waits.slice(0, MAX_WAITS_IN_SUMMARY) : [];
  return {
    workflow: flow?.workflow ?? null,
    parent: flow?.parent ?? null,
    output: JSON.parse(flow?.output ?? 'null') as unknown,
    waits: waits.map(briefWaitOf),
    unwinding: hasEnded ? null : (flow?.unwinding?.outcome ?? null),
    declinedBy: flow?.declinedBy ?? null,
  };
}

function briefWaitOf({ step, kind, since, until, signal, child }: OpenWait): z.infer<typeof BriefWait> {
  return { step, kind, since, until, signal, child: child?.run };
}

export function waitEntryOf({ input: _, schema, child, ...wait }: OpenWait): WaitEntry {
  const parsedSchema = schema === undefined ? undefined : (JSON.parse(schema) as WaitEntry['schema']);
  return { ...wait, schema: parsedSchema, child: child?.run };
}
