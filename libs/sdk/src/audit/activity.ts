// One timeline of an agent, merged from its own events, its runs' events and its model calls.
import { eventType, run, type CallSummary, type HistoryItem, type RunSummary } from '@wakeline/domain';
import type { CallOptions } from '../client/api.js';
import type { ClientCalls } from '../client/client-calls.js';
import { narrate, subjectOf } from './events.js';

const DEFAULT_LIMIT = 100;
/** The events in which a person answers a run. */
const ANSWER_EVENTS = ['approved', 'rejected', 'resolved'];
/** Each run takes a query for each of those events, so only the latest runs are read. */
const MAX_RUNS = 20;

/** One thing that an agent did, or that was done to it. */
export interface ActivityEntry {
  time: string;
  /** The entity that has the details. */
  kind: 'agent' | 'run' | 'call';
  id: string;
  /** What happened, as words that follow the agent's name. */
  what: string;
  /** Who ordered or allowed it. For a model call, that is the owner under whose token the agent was started. */
  by: string | null;
  /** For a model call whose model has a price. */
  costUsd: number | null;
  call?: CallSummary;
}

/** The options of {@link readActivity}. */
export interface ActivityOptions extends CallOptions {
  since?: string | undefined;
  until?: string | undefined;
  /** How many of the latest entries to return. It is 100 by default, and at most 1,000. */
  limit?: number | undefined;
}

/**
 * Returns what an agent did, who allowed it and what it cost, newest first: its orders and changes of state, its model
 * calls with the tools that they asked for, and the starts, approvals and ends of its latest 20 runs.
 *
 * @example
 * for (const { time, what, by, costUsd } of await readActivity(client, 'researcher')) console.log(time, what, by, costUsd);
 */
export async function readActivity(
  client: ClientCalls,
  agent: string,
  { since, until, limit = DEFAULT_LIMIT, ...options }: ActivityOptions = {},
): Promise<ActivityEntry[]> {
  const range = { since, until, limit };
  const [events, calls, runs] = await Promise.all([
    client.events({ kind: 'agent', id: agent, newestFirst: true, ...range }, options),
    client.calls.list({ agent, includeRefused: true, ...range }, options),
    client.runs.list({ agent, limit: MAX_RUNS }, options),
  ]);
  const entriesOfRuns = await Promise.all(runs.items.map((summary) => readEntriesOfRun(client, summary, options)));

  const isInRange = ({ time }: ActivityEntry): boolean =>
    !(since && Date.parse(time) < Date.parse(since)) && !(until && Date.parse(time) > Date.parse(until));
  const entries = [
    ...calls.items.map(entryOfCall),
    ...entriesOfRuns.flat().filter(isInRange),
    ...events.items.map(entryOfEvent),
  ];

  // A page may end before `limit`, and an entry from before its end could have missing entries after it.
  const eventsEnd = events.next === null ? '' : (events.items.at(-1)?.event.time ?? '');
  const callsEnd = calls.next === null ? '' : (calls.items.at(-1)?.startedAt ?? '');
  const complete = entries.filter(({ time }) => time >= eventsEnd && time >= callsEnd);
  return complete.sort((a, b) => b.time.localeCompare(a.time)).slice(0, limit);
}

function entryOfEvent({ event }: HistoryItem): ActivityEntry {
  const { kind, id } = subjectOf(event);
  const { reason } = event.data;
  const narration = kind === run.name ? `had an answer: its run ${id} ${narrate(event)}` : narrate(event);
  const what = typeof reason === 'string' ? `${narration}: ${summaryOf(reason)}` : narration;
  return { time: event.time, kind: kind as ActivityEntry['kind'], id, what, by: event.authid ?? null, costUsd: null };
}

/** The reason for a crash has the end of the program's output. Its first and last lines say the most. */
function summaryOf(reason: string): string {
  const lines = reason.trim().split('\n');
  return lines.length > 2 ? `${lines[0]} … ${lines.at(-1)}` : reason;
}

function entryOfCall(call: CallSummary): ActivityEntry {
  const { startedAt: time, id, owner, outcome, costUsd } = call;
  const hasCost = outcome !== null && outcome !== 'refused';
  return { time, kind: 'call', id, what: describeCall(call), by: owner, costUsd: hasCost ? costUsd : null, call };
}

function describeCall({
  model,
  outcome,
  reason,
  status,
  inputTokens,
  outputTokens,
  estimated,
  tools,
}: CallSummary): string {
  if (outcome === null) return `is calling ${model}`;
  if (outcome === 'refused') return `was refused a call to ${model}: ${reason}`;
  if (outcome === 'failed') {
    return `called ${model}, ${describeFailure(status)}${estimated ? ' (the cost is an estimate)' : ''}`;
  }

  const tokens = `${estimated ? 'about ' : ''}${inputTokens} tokens in, ${outputTokens} out`;
  if (outcome !== 'succeeded') return `called ${model}, and the call was ${outcome} (${tokens})`;
  return `called ${model} (${tokens})${tools.length > 0 ? `, which asked for ${tools.join(', ')}` : ''}`;
}

function describeFailure(status: number | undefined): string {
  if (status === undefined) return 'which gave no answer';
  return status < 300 ? 'whose reply broke off' : `which failed with HTTP ${status}`;
}

async function readEntriesOfRun(
  client: ClientCalls,
  summary: RunSummary,
  options: CallOptions,
): Promise<ActivityEntry[]> {
  const { id, startedAt, startedBy, endedAt, outcome, workflow, blueprint } = summary;
  const pages = await Promise.all(
    ANSWER_EVENTS.map((name) => client.runs.events(id, { type: eventType(run.name, name) }, options)),
  );
  const answers = pages.flatMap(({ items }) => items).filter(isAnswerOfPerson);

  const entry = { kind: 'run', id, costUsd: null } as const;
  const start = {
    ...entry,
    time: startedAt,
    what: `began the run ${id} of ${workflow ?? blueprint?.id}`,
    by: startedBy,
  };
  const end = endedAt === null ? [] : [{ ...entry, time: endedAt, what: `ended the run ${id}: ${outcome}`, by: null }];
  return [...end, ...answers.map(entryOfEvent), start];
}

/** A workflow's approvals end with the same event as its sleeps and its signals. */
function isAnswerOfPerson({ event }: HistoryItem): boolean {
  return event.type !== eventType(run.name, 'resolved') || event.data.kind === 'approval';
}
