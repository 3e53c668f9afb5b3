import { agent, agentTagsOf, type AgentRecord } from '@wakeline/domain';
import { entityProjection, toHashedKey, type EntityTables } from '@wakeline/projection';

interface Columns {
  state: AgentRecord['state'] | 'deleted';
  retired: boolean;
  owner: string | null;
  successor_waits: boolean;
}
export type AgentTables = EntityTables<Columns>;

/** The view of agents: a row for each agent's state, with the columns that lists and metrics filter by. */
export const agentProjection = entityProjection<AgentRecord, Columns>({
  kind: agent,
  version: 4,
  columns: 'state text not null, retired boolean not null, owner text, successor_waits boolean not null',
  columnsOf: ({ state, retired, owner, lostHolder, erasure }) => ({
    state: erasure ? 'deleted' : state,
    retired,
    owner: owner === undefined ? null : toHashedKey(owner),
    successor_waits: lostHolder?.successor !== undefined,
  }),
  indexes: [
    'create index on entities (state, id) where not retired',
    'create index on entities (id) where successor_waits',
  ],
  tagsOf: agentTagsOf,
  dropsErasedRows: true,
});
