import { z } from 'zod';
import {
  adminQueries,
  defineKind,
  emit,
  Id,
  entityIdOf,
  Time,
  type ChangeOf,
  type CloudEvent,
  type Command,
  type Decision,
} from '../../core/index.js';

/** The data of a denial's event. The envelope's `authid` and `tokenid` say who was denied. */
export const DenialData = z.object({
  /** This is the command or query that was denied, as `kind.verb`. */
  action: z.string(),
  /** This is the id of the entity that the request named, if it named one. */
  target: z.string().optional(),
  reason: z.string(),
  /**
   * Denials are recorded at a limited rate. This counts the caller's denials that were skipped since the last event.
   */
  passedOver: z.int(),
});
export type DenialData = z.infer<typeof DenialData>;

const events = {
  /** A known caller was denied a command or a query. */
  recorded: DenialData,
};
type DenialChange = ChangeOf<typeof events>;

const DenialSummary = z.object({
  id: Id,
  caller: z.string(),
  count: z.int().describe("How many of the caller's requests were denied, including those that have no event"),
  lastAction: z.string(),
  lastReason: z.string(),
  lastAt: Time,
  revision: z.int(),
});
type DenialSummary = z.infer<typeof DenialSummary>;

function describeRequest({ action, target }: DenialData): string {
  return target ? `${action} ${target}` : action;
}

function fold(before: DenialSummary | undefined, { data }: DenialChange, event: CloudEvent): DenialSummary {
  return {
    id: entityIdOf(event),
    caller: event.authid ?? 'unknown',
    count: (before?.count ?? 0) + 1 + data.passedOver,
    lastAction: describeRequest(data),
    lastReason: data.reason,
    lastAt: event.time,
    revision: event.revision,
  };
}

function emitDenial(data: DenialData): Decision<DenialChange> {
  return emit({ name: 'recorded', data });
}

/** Lifecycle sends this command when a service reports a denial. The kind doesn't list it, so no caller can send it. */
export const recordDenialCommand: Command = {
  help: 'Record a denial',
  role: 'admin',
  input: DenialData,
  create: emitDenial,
  decide: (_, data: DenialData) => emitDenial(data),
};

/**
 * The kind `denial`: the record of the requests that access control turned away. There is one entity for each known
 * caller that was ever denied. The kind has no commands, since only the services record a denial.
 */
export const denial = defineKind({
  name: 'denial',
  plural: 'denials',
  help: 'The requests that were denied to known callers; the id is derived from the caller',
  events,
  foldVersion: 1,
  fold,
  summary: DenialSummary,
  summarize: (state: DenialSummary) => state,
  columns: ['id', 'count', 'lastAction', 'lastReason', 'lastAt'],
  decisiveEvents: ['recorded'],
  narrate: ({ data }: DenialChange) => `was denied ${describeRequest(data)}`,
  commands: {},
  queries: adminQueries(DenialSummary),
});
