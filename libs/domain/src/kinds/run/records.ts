import { z } from 'zod';
import { CloudEvent, counted, eventType, shorten, Time } from '../../core/index.js';
import { Attempted, Decided, events, Planned, type OpenAttempt, type RunChange } from './events.js';
import { Phase, PHASES } from './phases.js';

const at = Time.describe('When it was recorded');

export const PlanEntry = Decided.extend({ index: z.int(), by: Planned.shape.by, at });
export type PlanEntry = z.infer<typeof PlanEntry>;
export const TraceEntry = Attempted.omit({ nextStep: true, nextSkill: true, fingerprint: true, reads: true }).extend({
  status: z
    .enum([...Attempted.shape.status.options, 'cancelled', 'interrupted'])
    .describe('`reused` is copied from the run that this one repeats, and `interrupted` lost its worker'),
  at,
});
export type TraceEntry = z.infer<typeof TraceEntry>;
export const CallEntry = events.called.extend({ at });
export type CallEntry = z.infer<typeof CallEntry>;

/** A move between phases, or between a worker, the queue and a person. */
export const LogEntry = z.object({
  revision: z.int(),
  event: z.string(),
  phase: Phase.optional().describe('The phase that it entered'),
  detail: z.string(),
  by: z.string(),
  at,
});
export type LogEntry = z.infer<typeof LogEntry>;

export type RunPart = 'decisions' | 'trace' | 'calls' | 'log';
type RunEntry = [RunPart, PlanEntry | TraceEntry | CallEntry | LogEntry];

const TRACED = ['attempted', 'requeued', 'terminated'] as const;

const BECAUSE: Record<string, string> = {
  report: 'its worker gave it back',
  between_steps: 'its worker gave it back between steps',
  agent_held: 'its agent is paused or stopped',
  lease_expired: 'its worker fell silent',
  restored: 'a restore voided its lease',
};

/** What an event says of its run, as the rest of a sentence that begins with the run. */
export function narrateRun({ name, data }: RunChange): string {
  switch (name) {
    case 'initialized': {
      const again = data.from ? `, to repeat ${data.from.run} from ${data.from.step ?? 'its reflection'}` : '';
      return `was started from version ${data.blueprint.version} of ${data.blueprint.id}, for the agent ${data.agent}${again}`;
    }
    case 'loaded':
      return `recalled ${memories(data.memories)}${data.inherits ? `, and the working memory of ${data.inherits}` : ''}`;
    case 'planned':
      return `got a plan of ${counted(data.decisions.length, 'step')} from the ${data.by}`;
    case 'began':
      return `began attempt ${data.attempt} of step ${data.step}`;
    case 'attempted':
      return `had step ${data.step} ${data.error ? `fail in attempt ${data.attempt}: ${data.error.message}` : data.status === 'reused' ? 'reused' : 'succeed'}`;
    case 'called':
      return `called ${data.model} to ${data.purpose === 'step' ? `do step ${data.step}` : data.purpose}${data.error ? `: ${data.error.message}` : ''}`;
    case 'reflected':
      return `judged its goal ${data.goalMet ? 'met' : 'not met'}: ${data.summary}`;
    case 'persisted':
      return `kept ${memories(data.memories)}`;
    case 'terminated': {
      const { outcome, error, working } = data;
      const why =
        outcome === 'failed' && error
          ? ` while ${error.phase}${error.step ? `, at ${error.step}` : ''}: ${error.message}`
          : '';
      if (outcome === 'cancelled') return `was cancelled${during(data.cutShort)}`;
      return `${outcome}${why}${working ? ', and kept its working memory' : ''}`;
    }
    case 'warned':
      return `has a warning: ${data.message}`;
    case 'asked':
      return `waits for a person at ${data.step}: ${data.message}`;
    case 'approved':
    case 'rejected':
      return `had step ${data.step} ${name}${data.note ? `: ${data.note}` : ''}`;
    case 'claimed':
      return `was taken by the worker ${data.worker}`;
    case 'requeued':
      return `waits for a worker, because ${BECAUSE[data.trigger] ?? data.trigger}${during(data.cutShort)}`;
    default:
      return `began ${name}`;
  }
}

function during(attempt: OpenAttempt | undefined): string {
  return attempt ? ` during step ${attempt.step}` : '';
}

function memories({ length }: readonly string[]): string {
  return counted(length, 'memory', 'memories');
}

/** The entries that an event adds to its run's records. */
export function entriesOf(change: RunChange, event: CloudEvent): RunEntry[] {
  const { name, data } = change;
  const { time: at, revision, authid: by = 'unknown' } = event;
  if (name === 'planned')
    return data.decisions.map((decision, index) => ['decisions', { index, ...decision, by: data.by, at }]);
  if (name === 'called') return [['calls', { ...data, at }]];
  if (name === 'began') return [];
  if (name === 'attempted') {
    const { nextStep, nextSkill, fingerprint, reads, ...entry } = data;
    return [['trace', { ...entry, at }]];
  }
  const phase = PHASES.find((phase) => phase === name);
  const logged: RunEntry = ['log', { revision, event: name, phase, detail: narrateRun(change), by, at }];
  const cutShort = cutShortBy(change, at);
  return cutShort ? [['trace', cutShort], logged] : [logged];
}

/** The attempts that one of a run's events adds to its trace. */
export function traceIn(event: CloudEvent): TraceEntry[] {
  const name = TRACED.find((name) => event.type === eventType('run', name));
  const entries = name ? entriesOf({ name, data: event.data } as RunChange, event) : [];
  return entries.flatMap(([part, entry]) => (part === 'trace' ? (entry as TraceEntry) : []));
}

/** The attempt that a cancel or the end of a lease has cut short. No worker reports it. */
function cutShortBy({ name, data }: RunChange, at: string): TraceEntry | undefined {
  if ((name !== 'terminated' && name !== 'requeued') || !data.cutShort) return undefined;
  const durationMs = Math.max(0, Date.parse(at) - Date.parse(data.cutShort.startedAt));
  const attempt = { ...data.cutShort, durationMs, at };
  if (name === 'terminated') {
    const message = shorten(`The run was cancelled${data.reason ? `: ${data.reason}` : ''}`);
    return { ...attempt, status: 'cancelled', next: 'fail', error: { reason: 'cancelled', message } };
  }
  const message = `It was cut short, because ${BECAUSE[data.trigger] ?? data.trigger}`;
  return { ...attempt, status: 'interrupted', next: 'retry', error: { reason: 'interrupted', message } };
}
