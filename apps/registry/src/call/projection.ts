import { call, caveatsOf, CONVERSATION_AGENT_NAME, hasGoneOut, type CallRecord } from '@wakeline/domain';
import { entityProjection, type EntityTables } from '@wakeline/projection';

/** A user's text can hold what Postgres refuses, so `owner`, `model` and each of `labels` is a JSON string. */
interface Columns extends Record<'agent' | 'owner' | 'model' | 'run' | 'board' | 'item', string> {
  /** A JSON array. */
  labels: string;
  /**
   * The agent under which a report counts the call. Each conversation has an agent of its own, and they count as one.
   */
  agent_group: string;
  /** Whether only the owner may see the call by itself. */
  private: boolean;
  /** It is `deleted` for a deleted call, which reports still count, and which lists leave out. */
  outcome: string | null;
  /** Whether the call has ended after its request went out. Reports count only these calls. */
  was_sent: boolean;
  estimated: boolean;
  unpriced: boolean;
  started_ms: number;
  nano_usd: number;
  input_tokens: number;
  output_tokens: number;
  unconfirmed_nano_usd: number;
  unconfirmed_tokens: number;
}

export type CallTables = EntityTables<Columns>;

export const labelTag = (label: string): string => `label:${label}`;
export const runTag = (run: string): string => `run:${run}`;

/** The view of calls: a row for each call, with the columns by which calls are picked, grouped and added up. */
export const callProjection = entityProjection<CallRecord, Columns>({
  kind: call,
  version: 1,
  columns: `agent text not null, agent_group text not null, owner text not null, model text not null, run text not null,
    board text not null, item text not null, labels text not null, private boolean not null, outcome text,
    was_sent boolean not null, estimated boolean not null, unpriced boolean not null, started_ms bigint not null,
    nano_usd bigint not null, input_tokens bigint not null, output_tokens bigint not null,
    unconfirmed_nano_usd bigint not null, unconfirmed_tokens bigint not null`,
  columnsOf,
  indexes: [
    'create index on entities (started_ms, id)',
    'create index on entities (agent, started_ms, id)',
    "create index on entities (board, item) where board <> ''",
  ],
  tagsOf: ({ labels, runs }) => [...labels.map(labelTag), ...runs.map(runTag)],
});

function columnsOf(record: CallRecord): Columns {
  const { agent = '', board = '', item = '', ending } = record;
  const isPrivate = record.source === 'conversation';
  const { unconfirmed, isUnpriced } = caveatsOf(record);
  return {
    agent,
    agent_group: isPrivate ? CONVERSATION_AGENT_NAME : agent,
    owner: JSON.stringify(record.owner),
    model: JSON.stringify(record.model),
    run: record.runs[0] ?? '',
    board,
    item,
    labels: JSON.stringify(record.labels.map((label) => JSON.stringify(label))),
    private: isPrivate,
    outcome: record.erasure ? 'deleted' : (ending?.outcome ?? null),
    was_sent: ending !== null && hasGoneOut(record),
    estimated: ending?.estimated ?? false,
    unpriced: isUnpriced,
    started_ms: Date.parse(record.startedAt),
    nano_usd: ending?.cost.nanoUsd ?? 0,
    input_tokens: ending?.usage.inputTokens ?? 0,
    output_tokens: ending?.usage.outputTokens ?? 0,
    unconfirmed_nano_usd: unconfirmed.nanoUsd,
    unconfirmed_tokens: unconfirmed.tokens,
  };
}
