// The queries that are about the installation, and not about any entity: the status and the rebuild of views,
// the caller's identity, and the findings of `wakeline doctor`. Lifecycle answers all of them.
import { z } from 'zod';
import { Finding, QueryInput, pageSchemaOf, Position, Role, Time, type Kind, type Query } from './core/index.js';
import * as kinds from './kinds/index.js';

/** Every view, with the service that keeps it. `kind` is set for a view that has a row for each entity of a kind. */
export const VIEWS: readonly { name: string; service: string; kind?: string }[] = [
  ...Object.values<Kind>(kinds).flatMap(({ name, plural, view }) =>
    view ? { name: plural, ...view, kind: name } : [],
  ),
  { name: 'audit', service: 'persistence' },
];

/** A view's earlier tables, which are kept under another name because they have events that the log has lost. */
export const SetAsideSummary = z.object({
  schema: z.string().describe('The Postgres schema that has the tables'),
  from: Position,
  through: Position,
  beforeRestore: z.boolean().describe('Whether the log has been restored since the tables were set aside'),
});
export type SetAsideSummary = z.infer<typeof SetAsideSummary>;

/** How far a view has read the log, and what keeps it from answering. */
export const ViewStatus = z.object({
  name: z.string(),
  position: Position,
  lag: z.int().describe('How many positions the view is behind the log'),
  stall: z.string().nullable().describe('The event at which the view is stalled, and why'),
  unready: z.string().nullable().describe("Why the view can't answer queries"),
  setAside: z
    .array(SetAsideSummary)
    .describe('Earlier tables, which are kept because they have events that the log lacks'),
  quarantined: z.array(z.string()).describe('Why each entity is quarantined, for up to 20 entities'),
  quarantinedCount: z.int(),
  rebuild: z.object({ position: Position, of: Position }).nullable().describe('The rebuild that is under way'),
});
export type ViewStatus = z.infer<typeof ViewStatus>;

const ViewInput = QueryInput.extend({ id: z.enum(VIEWS.map(({ name }) => name)) });
const adminQuery = { role: 'admin', service: 'lifecycle' } as const;

export const viewQueries = {
  get: { ...adminQuery, help: "Show a view's progress", path: '/{id}', input: ViewInput, output: ViewStatus },
  rebuild: {
    ...adminQuery,
    help: 'Begin to rebuild a view beside its present tables, unless a rebuild is under way',
    method: 'POST',
    path: '/{id}/rebuild',
    input: ViewInput,
    output: ViewStatus,
  },
} as const satisfies Record<string, Query>;

/** Who the caller is, according to the caller's token. */
export const Identity = z.object({
  name: z.string().describe("The name that the caller's events are attributed to"),
  role: Role,
  agent: z.string().optional().describe('For the role `agent`: the agent that the caller acts as'),
  expiresAt: Time.nullable(),
});
export type Identity = z.infer<typeof Identity>;

export const identityQuery = {
  help: 'Show who the caller is',
  role: 'viewer',
  service: 'lifecycle',
  path: '',
  input: QueryInput,
  output: Identity,
} as const satisfies Query;

/** The query behind `wakeline doctor`. */
export const findingsQuery = {
  ...adminQuery,
  help: 'Check this installation',
  path: '',
  input: QueryInput,
  output: pageSchemaOf(Finding),
} as const satisfies Query;
