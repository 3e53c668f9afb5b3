import { z } from 'zod';
import {
  adminQueries,
  CloudEvent,
  defineKind,
  emit,
  Id,
  idOf,
  Time,
  type ChangeOf,
  type Command,
  type Decision,
} from '../../core/index.js';

/** The event's own `authid` and `tokenid` say who was denied. */
export const Denied = z.object({
  action: z.string(),
  target: z.string().optional(),
  reason: z.string(),
  /** Denials of this caller, since its last recorded one, that the bound on their rate left out. */
  passedOver: z.int(),
});
export type Denied = z.infer<typeof Denied>;

const events = { recorded: Denied };
type DenialChange = ChangeOf<typeof events>;

const DenialSummary = z.object({
  id: Id,
  caller: z.string(),
  count: z.int(),
  lastAction: z.string(),
  lastReason: z.string(),
  lastAt: Time,
  revision: z.int(),
});
type DenialSummary = z.infer<typeof DenialSummary>;

function describe({ action, target }: Denied): string {
  return target ? `${action} ${target}` : action;
}

function fold(before: DenialSummary | undefined, { data }: DenialChange, event: CloudEvent): DenialSummary {
  return {
    id: idOf(event),
    caller: event.authid ?? 'unknown',
    count: (before?.count ?? 0) + 1 + data.passedOver,
    lastAction: describe(data),
    lastReason: data.reason,
    lastAt: event.time,
    revision: event.revision,
  };
}

function record(data: Denied): Decision<DenialChange> {
  return emit({ name: 'recorded', data });
}

/** It is not among the kind's commands, so no caller can send it. */
export const recordDenial: Command = {
  help: 'Record a denial',
  role: 'admin',
  input: Denied,
  create: record,
  decide: (_, data: Denied) => record(data),
};

/** One entity for each known caller that was ever denied. It has no commands: only the services record a denial. */
export const denial = defineKind({
  name: 'denial',
  plural: 'denials',
  help: 'What known callers were denied; the id is made from the caller',
  events,
  foldVersion: 1,
  fold,
  summary: DenialSummary,
  summarize: (state: DenialSummary) => state,
  columns: ['id', 'count', 'lastAction', 'lastReason', 'lastAt'],
  decisive: ['recorded'],
  narrate: ({ data }: DenialChange) => `was denied ${describe(data)}`,
  commands: {},
  queries: adminQueries(DenialSummary),
});
