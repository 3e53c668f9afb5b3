import { agent, tagsOf, type AgentRecord } from '@wakeline/domain';
import { entityProjection, hashTag, type EntityTables } from '@wakeline/projection';

type Columns = Pick<AgentRecord, 'state' | 'retired'> & { owner: string | null };
export type AgentTables = EntityTables<Columns>;

export const agents = entityProjection<AgentRecord, Columns>({
  kind: agent,
  version: 2,
  columns: 'state text not null, retired boolean not null, owner text',
  columnsOf: ({ state, retired, owner }) => ({ state, retired, owner: owner === undefined ? null : hashTag(owner) }),
  indexes: ['create index on entities (state, id) where not retired'],
  tagsOf,
});
