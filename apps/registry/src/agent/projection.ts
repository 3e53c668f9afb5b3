import { agent, type AgentRecord, type Kind } from '@wakeline/domain';
import { sha256 } from '@wakeline/log';
import { anyOf, type Projection } from '@wakeline/projection';

export interface AgentTables {
  agents: { id: string; state: string; retired: boolean; due_ms: number | null; lease: string | null; json: string };
  tags: { tag: string; id: string };
}

/** Users' text can hold what Postgres refuses, and outgrow an index row, so it is found by its hash. */
export function tag(type: 'label' | 'capability', text: string): string {
  return sha256(JSON.stringify([type, text])).slice(0, 32);
}

function tagsOf({ id, labels, capabilities }: AgentRecord): AgentTables['tags'][] {
  const tags = new Set([
    ...Object.entries(labels).flatMap(([key, value]) => [tag('label', key), tag('label', `${key}=${value}`)]),
    ...capabilities.map(({ name }) => tag('capability', name)),
  ]);
  return [...tags].map((tag) => ({ tag, id }));
}

function rowOf(record: AgentRecord): AgentTables['agents'] {
  const { id, state, retired } = record;
  const { dueMs, lease } = agent.watch(record);
  return { id, state, retired, due_ms: dueMs, lease: lease && JSON.stringify(lease), json: JSON.stringify(record) };
}

export const agents: Projection<AgentTables> = {
  name: 'agents',
  version: `1.${agent.foldVersion}`,
  kinds: [agent.name],
  tables: [
    `create table agents (id text collate "C" primary key, state text not null, retired boolean not null,
       due_ms bigint, lease text, json text not null)`,
    'create index on agents (state, id) where not retired',
    'create index on agents (id) where lease is not null or due_ms is not null',
    'create table tags (tag text collate "C", id text collate "C", primary key (tag, id))',
    'create index on tags (id)',
  ],

  async apply(tables, links) {
    const ids = anyOf(links.map(({ id }) => id));
    const rows = await tables.db.selectFrom('agents').select(['id', 'json']).where('id', '=', ids).execute();
    const records = new Map(rows.map(({ id, json }) => [id, JSON.parse(json) as AgentRecord]));
    const retagged = new Map<string, AgentRecord>();
    for (const { id, change, event } of links) {
      const before = records.get(id);
      const record = (agent as Kind<AgentRecord>).fold(before, change, event);
      records.set(id, record);
      if (record.labels !== before?.labels || record.capabilities !== before.capabilities) retagged.set(id, record);
    }
    await tables.insert('agents', [...records.values()].map(rowOf), 'id');
    if (retagged.size === 0) return;
    await tables.db.deleteFrom('tags').where('id', '=', anyOf(retagged.keys())).execute();
    await tables.insert('tags', [...retagged.values()].flatMap(tagsOf));
  },
};
