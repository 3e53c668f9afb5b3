import { z } from 'zod';
import { Finding } from './core/finding.js';
import { Position, Time } from './core/limits.js';
import { Fresh, page, type Query } from './core/query.js';
import { Role } from './core/roles.js';
import type { Kind } from './core/kind.js';
import * as kinds from './kinds/index.js';

/** Every read model. One that holds a row for each entity names its kind. */
export const VIEWS: readonly { name: string; service: string; kind?: string }[] = [
  ...Object.values<Kind>(kinds).flatMap(({ name, plural, view }) =>
    view ? { name: plural, ...view, kind: name } : [],
  ),
  { name: 'audit', service: 'persistence' },
];

export const SetAside = z.object({
  schema: z.string().describe('Where Postgres has those tables'),
  from: Position,
  through: Position,
  beforeRestore: z.boolean().describe('The log has been restored since'),
});
export type SetAside = z.infer<typeof SetAside>;

export const ViewStatus = z.object({
  name: z.string(),
  position: Position,
  lag: z.int().describe('How many positions it is behind the log'),
  stall: z.string().nullable().describe('The event that it can go no further than, and why'),
  unready: z.string().nullable().describe("Why it can't answer queries"),
  setAside: z.array(SetAside).describe('Earlier tables, which are kept because they have events that the log lacks'),
  quarantined: z.array(z.string()).describe('Why, for up to 20 entities'),
  quarantinedCount: z.int(),
  rebuild: z.object({ position: Position, of: Position }).nullable().describe('The rebuild that is under way'),
});
export type ViewStatus = z.infer<typeof ViewStatus>;

export const Identity = z.object({
  name: z.string().describe('What its events name it'),
  role: Role,
  expiresAt: Time.nullable(),
});
export type Identity = z.infer<typeof Identity>;

export const identity = {
  help: 'Say who the caller is',
  role: 'viewer',
  service: 'lifecycle',
  path: '',
  input: Fresh,
  output: Identity,
} as const satisfies Query;

const OneView = Fresh.extend({ id: z.enum(VIEWS.map(({ name }) => name)) });
const admin = { role: 'admin', service: 'lifecycle' } as const;

export const viewQueries = {
  get: { ...admin, help: "Show a view's progress", path: '/{id}', input: OneView, output: ViewStatus },
  rebuild: {
    ...admin,
    help: 'Begin to rebuild a view beside the present one, unless that is under way',
    method: 'POST',
    path: '/{id}/rebuild',
    input: OneView,
    output: ViewStatus,
  },
} as const satisfies Record<string, Query>;

export const findings = {
  ...admin,
  help: 'Check this installation',
  path: '',
  input: Fresh,
  output: page(Finding),
} as const satisfies Query;
