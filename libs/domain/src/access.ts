// The rules of access control: which roles may send each command and query, and which entities a caller may see.
import { findKind, findQuery, KINDS, type QueryEntry } from './catalogue.js';
import { quote, mayAccessAllOwners, type Kind, type RequiredRole, type Role } from './core/index.js';

/** Who sent a request, as far as the request's token shows. */
export interface Caller {
  authtype: 'api_key' | 'user' | 'service_account' | 'unauthenticated';
  /** The token's owner. */
  authid: string;
  /** Null for a genuine JWT to which no rule gives a role. */
  role: Role | null;
  /** For the role `agent`: the one agent that the caller acts as. */
  agent?: string | undefined;
  /** The token's id, if Wakeline issued the token. */
  tokenid?: string | undefined;
  expiresMs?: number | undefined;
}

/** A command or a query that a caller asks for. */
export interface RequestedAction {
  kind: string;
  verb: string;
  role: RequiredRole;
  /** The entity that the request names, if it names one. */
  id?: string | undefined;
  /** Whether the request reads the audit trail, which still has the tombstones of deleted entities. */
  isAuditTrail?: true;
}

/** What a list, a history or a live stream may show a caller. */
export interface ReadScope {
  kinds: string[];
  /** If set, only entities with this id are shown. */
  id?: string | undefined;
  /** If set, other owners' entities are left out, and so are the agents of other owners' conversations. */
  owner?: string | undefined;
}

const ALLOWED_ROLES: Record<RequiredRole, readonly Role[]> = {
  viewer: ['viewer', 'agent', 'worker', 'operator', 'admin'],
  agent: ['agent', 'worker', 'operator', 'admin'],
  runner: ['worker', 'operator', 'admin'],
  worker: ['worker', 'admin'],
  operator: ['operator', 'admin'],
  admin: ['admin'],
};

/** The roles that may send a command or a query for which the catalogue requires `role`. */
export function holdersOf(role: RequiredRole): readonly Role[] {
  return ALLOWED_ROLES[role];
}

/** The roles that may send the command or the query with a name such as `run.cancel`. */
export function rolesFor(name: string): readonly Role[] {
  const [kindName, verb = ''] = name.split('.');
  const command = KINDS.find((kind) => kind.name === kindName)?.commands[verb];
  const { role } = command ?? findQuery(name);
  return ALLOWED_ROLES[role];
}

/** Explains why the caller's role does not allow the action. Returns undefined if the role allows it. */
export function whyForbidden({ authid, role, agent }: Caller, action: RequestedAction): string | undefined {
  const callerName = quote(authid);
  if (!role) return `${callerName} has no role here: its token matches none of the rules for its issuer`;

  const actionName = `${action.kind} ${action.verb}`;
  const allowedRoles = ALLOWED_ROLES[action.role];
  if (!allowedRoles.includes(role)) {
    return `${callerName} has the role ${role}, and ${actionName} needs ${allowedRoles.join(' or ')}`;
  }

  if (role === 'agent' && !isAllowedForAgent(agent, action)) {
    const target = action.id ? ` for ${action.id}` : '';
    return `${callerName} acts only as the agent ${agent}, so ${actionName} is refused${target}`;
  }
  return undefined;
}

/**
 * A token with the role `agent` may act on its own agent, work on boards, get a key to the proxy, and ask who it is.
 */
function isAllowedForAgent(ownAgent: string | undefined, { kind, verb, id }: RequestedAction): boolean {
  if (kind === 'agent' || kind === 'event') return (id ?? ownAgent) === ownAgent;
  // A board's commands name their agent in their input, and the board's decisions check that name.
  if (kind === 'board') return verb !== 'events';
  // The decision checks that the key is for the token's own agent.
  return kind === 'key' || kind === 'caller';
}

/** The one owner whose entities the caller may see, or undefined if the caller may see every owner's. */
export function ownerFilterOf({ role, authid }: Pick<Caller, 'role' | 'authid'>): string | undefined {
  return mayAccessAllOwners(role) ? undefined : authid;
}

/** The action to check for a query. Reading the audit trail for one kind counts as reading that kind's history. */
export function actionOfQuery(query: QueryEntry, { kind, id }: { kind?: string; id?: string }): RequestedAction {
  if (kind === undefined) return { kind: query.kind, verb: query.verb, role: query.role, id };
  return { kind, verb: 'events', role: historyRoleOf(findKind(kind)), id, isAuditTrail: true };
}

export function readScopeOf(caller: Caller): ReadScope {
  const readableKinds = KINDS.filter(
    (kind) => !whyForbidden(caller, { kind: kind.name, verb: 'events', role: historyRoleOf(kind) }),
  );
  const id = caller.role === 'agent' ? caller.agent : undefined;
  return { kinds: readableKinds.map(({ name }) => name), id, owner: ownerFilterOf(caller) };
}

/** The role that a caller needs to read a kind's events. */
function historyRoleOf(kind: Kind): RequiredRole {
  return kind.queries.events?.role ?? 'admin';
}

/** The roles that a command or query is documented for. The role `agent` is left out where no agent may use it. */
export function documentedRolesOf(action: Pick<RequestedAction, 'kind' | 'verb' | 'role'>): Role[] {
  const isOpenToAgents = isAllowedForAgent(undefined, action);
  return ALLOWED_ROLES[action.role].filter((role) => role !== 'agent' || isOpenToAgents);
}
