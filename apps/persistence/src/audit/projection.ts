import type { Projection } from '@wakeline/projection';

export interface AuditTables {
  /** `json` is the stored body, as text: `jsonb` refuses some strings that JSON allows. */
  events: { position: number; kind: string; id: string; type: string; json: string };
}

export const audit: Projection<AuditTables> = {
  name: 'audit',
  version: '1',
  tables: [
    `create table events (position bigint primary key, kind text collate "C" not null, id text collate "C" not null,
       type text collate "C" not null, json text not null)`,
    'create index on events (id, position)',
  ],
  apply: (tables, links) =>
    tables.insert(
      'events',
      links.map(({ head, kind, id, event, text }) => ({
        position: head.position,
        kind,
        id,
        type: event.type,
        json: text,
      })),
    ),
};
