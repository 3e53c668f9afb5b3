import { findKind, findQuery, KINDS, type QueryEntry } from './catalogue.js';
import { quote } from './core/problem.js';
import { servesAllOwners, type Need, type Role } from './core/roles.js';

/** Who sent a request, as far as their token shows. */
export interface Caller {
  authtype: 'api_key' | 'user' | 'service_account' | 'unauthenticated';
  /** The token's owner. */
  authid: string;
  /** Null for a genuine JWT that no rule gives a role. */
  role: Role | null;
  /** The one agent that the role `agent` acts as. */
  agent?: string | undefined;
  /** The id of a token of Wakeline's own. */
  tokenid?: string | undefined;
  expiresMs?: number | undefined;
}

/** A command or a query, and the entity that it names, if any. */
export interface Action {
  kind: string;
  verb: string;
  role: Need;
  id?: string | undefined;
  /** Whether it is asked of the audit trail, which has the tombstones of entities that are no more. */
  trail?: true;
}

/** What a list, a history or a live stream may show a caller. */
export interface Scope {
  kinds: string[];
  id?: string | undefined;
  /** Other owners' entities are left out, and so are the agents of their conversations. */
  owner?: string | undefined;
}

/** For the role that the catalogue names, the roles that have it. */
const HOLDERS: Record<Need, readonly Role[]> = {
  viewer: ['viewer', 'agent', 'worker', 'operator', 'admin'],
  agent: ['agent', 'worker', 'operator', 'admin'],
  runner: ['worker', 'operator', 'admin'],
  worker: ['worker', 'admin'],
  operator: ['operator', 'admin'],
  admin: ['admin'],
};

export function holdersOf(role: Need): readonly Role[] {
  return HOLDERS[role];
}

/** The roles that may give a command or ask a query, by a name such as `run.cancel`. */
export function rolesFor(name: string): readonly Role[] {
  const [kindName, verb = ''] = name.split('.');
  const command = KINDS.find((kind) => kind.name === kindName)?.commands[verb];
  return HOLDERS[(command ?? findQuery(name)).role];
}

export function whyForbidden({ authid, role, agent }: Caller, action: Action): string | undefined {
  const who = quote(authid);
  if (!role) return `${who} has no role here: its token matches none of the rules for its issuer`;
  const what = `${action.kind} ${action.verb}`;
  if (!HOLDERS[action.role].includes(role))
    return `${who} has the role ${role}, and ${what} needs ${HOLDERS[action.role].join(' or ')}`;
  const itself = (action.kind === 'agent' || action.kind === 'event') && (action.id ?? agent) === agent;
  // A board's commands name their agent in their input, which its decisions check.
  const works = action.kind === 'board' && action.verb !== 'events';
  if (role !== 'agent' || itself || works || action.kind === 'caller') return undefined;
  return `${who} acts only as the agent ${agent}, so ${what} is refused${action.id ? ` for ${action.id}` : ''}`;
}

/** The one owner whose entities a caller may see, or nothing if it may see everyone's. */
export function onlyOwner({ role, authid }: Pick<Caller, 'role' | 'authid'>): string | undefined {
  return servesAllOwners(role) ? undefined : authid;
}

/** The audit trail, asked for one kind, is that kind's history. */
export function actionOf(query: QueryEntry, { kind, id }: { kind?: string; id?: string }): Action {
  if (kind === undefined) return { kind: query.kind, verb: query.verb, role: query.role, id };
  return { kind, verb: 'events', role: findKind(kind).queries.events?.role ?? 'admin', id, trail: true };
}

export function scopeOf(caller: Caller): Scope {
  const readable = KINDS.filter(
    (kind) => !whyForbidden(caller, { kind: kind.name, verb: 'events', role: kind.queries.events?.role ?? 'admin' }),
  );
  const id = caller.role === 'agent' ? caller.agent : undefined;
  return { kinds: readable.map(({ name }) => name), id, owner: onlyOwner(caller) };
}
