// A run has four collections that users can page through: its plan (`decisions`), its attempts (`trace`), its model
// calls (`calls`) and its transitions (`log`). This file has the schemas of their entries, and derives the entries from
// the run's events, for the registry's view and for a run's exported files.
import { z } from 'zod';
import { eventType, shorten, Time, type CloudEvent } from '../../core/index.js';
import { AttemptReport, events, PlannedStep, PlanReport, type RunChange } from './events.js';
import { narrateRun, whyRequeued } from './narrate.js';
import { Phase, PHASES } from './phases.js';

const RecordedAt = Time.describe('When the entry was recorded');

export const PlanEntry = PlannedStep.extend({ index: z.int(), by: PlanReport.shape.by, at: RecordedAt });
export type PlanEntry = z.infer<typeof PlanEntry>;

/** One attempt at a step, as a run's trace gives it. */
export const TraceEntry = AttemptReport.omit({
  nextStep: true,
  nextSkill: true,
  fingerprint: true,
  reads: true,
  hasCompensation: true,
  sequence: true,
}).extend({
  status: z
    .enum([...AttemptReport.shape.status.options, 'interrupted'])
    .describe('`reused` is copied from the run that this one repeats, and `interrupted` lost its worker'),
  at: RecordedAt,
});
export type TraceEntry = z.infer<typeof TraceEntry>;

export const ModelCallEntry = events.called.extend({ at: RecordedAt });
export type ModelCallEntry = z.infer<typeof ModelCallEntry>;

/** Any other event of note, such as a new phase, a warning, or a handover between a worker, the queue and a person. */
export const LogEntry = z.object({
  revision: z.int(),
  event: z.string(),
  phase: Phase.optional().describe('The phase that the run entered'),
  detail: z.string(),
  by: z.string(),
  at: RecordedAt,
});
export type LogEntry = z.infer<typeof LogEntry>;

export type RunCollection = 'decisions' | 'trace' | 'calls' | 'log';
type RunEntry = [collection: RunCollection, entry: PlanEntry | TraceEntry | ModelCallEntry | LogEntry];

const EVENTS_WITH_TRACE_ENTRIES = ['attempted', 'requeued', 'terminated'] as const;

/** The entries that one event adds to its run's collections. */
export function runEntriesOf(change: RunChange, event: CloudEvent): RunEntry[] {
  const { name, data } = change;
  const { time: at, revision, authid: by = 'unknown' } = event;
  switch (name) {
    case 'planned':
      return data.decisions.map((decision, index) => ['decisions', { index, ...decision, by: data.by, at }]);
    case 'called':
      return [['calls', { ...data, at }]];
    case 'began':
      // An attempt enters the trace only when it ends.
      return [];
    case 'deleted':
    case 'erased':
      return [];
    case 'attempted': {
      const { nextStep, nextSkill, fingerprint, reads, hasCompensation, sequence, ...shownFields } = data;
      return [['trace', { ...shownFields, at }]];
    }
    default: {
      const phase = PHASES.find((phase) => phase === name);
      const logEntry: RunEntry = ['log', { revision, event: name, phase, detail: narrateRun(change), by, at }];
      const interrupted = interruptedAttemptOf(change, at);
      return interrupted ? [['trace', interrupted], logEntry] : [logEntry];
    }
  }
}

/** The attempts that one of a run's events adds to the run's trace. */
export function traceIn(event: CloudEvent): TraceEntry[] {
  const name = EVENTS_WITH_TRACE_ENTRIES.find((name) => event.type === eventType('run', name));
  if (!name) return [];
  const entries = runEntriesOf({ name, data: event.data } as RunChange, event);
  return entries.filter(([collection]) => collection === 'trace').map(([, entry]) => entry as TraceEntry);
}

/**
 * The trace entry of an attempt that a cancel or the end of a lease has interrupted. No worker reports such an attempt.
 */
function interruptedAttemptOf({ name, data }: RunChange, at: string): TraceEntry | undefined {
  if (name !== 'terminated' && name !== 'requeued') return undefined;
  if (!data.cutShort) return undefined;

  const durationMs = Math.max(0, Date.parse(at) - Date.parse(data.cutShort.startedAt));
  const attempt = { ...data.cutShort, durationMs, at };
  if (name === 'terminated') {
    const message = shorten(data.reason ? `The run was cancelled: ${data.reason}` : 'The run was cancelled');
    return { ...attempt, status: 'cancelled', next: 'fail', error: { reason: 'cancelled', message } };
  }
  const message = `It was cut short, because ${whyRequeued(data.trigger)}`;
  return { ...attempt, status: 'interrupted', next: 'retry', error: { reason: 'interrupted', message } };
}
