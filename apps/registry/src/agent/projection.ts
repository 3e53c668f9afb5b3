import { agent, tagsOf, type AgentRecord } from '@wakeline/domain';
import { entityProjection, type EntityTables } from '@wakeline/projection';

type Columns = Pick<AgentRecord, 'state' | 'retired'>;
export type AgentTables = EntityTables<Columns>;

export const agents = entityProjection<AgentRecord, Columns>({
  kind: agent,
  version: 1,
  columns: 'state text not null, retired boolean not null',
  columnsOf: ({ state, retired }) => ({ state, retired }),
  indexes: ['create index on entities (state, id) where not retired'],
  tagsOf,
});
