import type { z } from 'zod';
import type { Command, TypedCommand } from './command.js';
import type { Change } from './decision.js';
import type { Effects, CommandResult } from './effects.js';
import { ERASED, type Erasure } from './erasure.js';
import type { CloudEvent } from './event.js';
import type { Finding } from './finding.js';
import type { LeaseRules } from './lease.js';
import type { Outbox } from './outbox.js';
import type { Query } from './query.js';
import type { Timer } from './timer.js';

/** All that is particular to a kind of entity. The services read these declarations. */
export interface Kind<State = unknown> {
  name: string;
  plural: string;
  help: string;

  events: Record<string, z.ZodType<Change['data']>>;
  /** The event that begins each history, and that comes nowhere else in it. */
  opensWith?: string;
  /** For a kind whose entities exist before their first event. */
  blank?(id: string): State | undefined;
  fold(state: State | undefined, change: Change, event: CloudEvent): State;
  /** Raise this when the state's shape or the fold changes: snapshots and views are then made again. */
  foldVersion: number;

  commands: Record<string, Command<State>>;
  /** Runs after each command of a caller that is not refused, and before the reply. */
  afterCommand?(result: CommandResult<State>, effects: Effects): void | Promise<void>;
  /** Whether an event stops or revokes something, and so may use the reserve of a full store. An erasure always may. */
  isUrgent?(change: Change): boolean;
  lease?: Pick<LeaseRules<State>, 'grantedBy' | 'of' | 'expire'>;
  timers?(state: State): Timer[];
  outbox?: Outbox<State>;
  erasure?: Erasure<State>;

  queries: Record<string, Query>;
  /** The service that keeps a row for each entity. A kind without a view is read from the log, by lifecycle. */
  view?: { service: 'registry' | 'persistence' };
  /** For a kind that only its owner, admins and workers may see. Its first event names the owner too, as `owner`. */
  ownerOf?(state: State): string;
  summary: z.ZodType;
  summarize(state: State, nowMs: number): object;
  /** The summary's fields that a table shows. */
  columns: readonly string[];
  /** The events that decide its state. `wakeline why` starts from the last of them. */
  decisive: readonly string[];
  /** The events in which a person let its work go on, or didn't. `wakeline why` shows them among the causes. */
  approvals?: readonly string[];
  narrate(change: Change): string;
  /** What `wakeline doctor` says of an entity. The doctor loads every entity of the kind, so the kind must have few. */
  diagnose?(state: State, nowMs: number): Finding[];
}

type StateOf<K extends Kind> = ReturnType<K['fold']>;

/** The compiler first tries a call with `Kind` itself, before it has inferred anything, and that try must pass. */
type TypedKind<K extends Kind> = Kind extends K
  ? unknown
  : { commands: { [Verb in keyof K['commands']]: TypedCommand<StateOf<K>, K['commands'][Verb]> } };

/** Declares a kind. The compiler holds each decision to its command's input and facts, and the rest is checked here. */
export function defineKind<const K extends Kind>(kind: K & NoInfer<TypedKind<K>>): K {
  const unknownEvent = eventsNamedBy(kind).find((name) => !(name in kind.events));
  if (unknownEvent) throw new Error(`The kind ${kind.name} names the event ${unknownEvent}, and does not declare it`);
  if (isWatched(kind) && !kind.view)
    throw new Error(`The kind ${kind.name} needs a view, where the sweeper finds its leases and the work that it owes`);
  return kind;
}

function eventsNamedBy({ opensWith, decisive, approvals = [], lease, erasure }: Kind): string[] {
  const names = [opensWith, ...decisive, ...approvals, lease?.grantedBy, erasure?.tombstone, erasure && ERASED];
  return names.filter((name) => name !== undefined);
}

/** Whether the sweeper has anything to watch for a kind. */
export function isWatched(kind: Kind): boolean {
  return ['lease', 'timers', 'outbox', 'erasure'].some((part) => part in kind);
}

export function isDeleted<State>(kind: Kind<State>, state: State): boolean {
  return Boolean(kind.erasure?.statusOf(state));
}
