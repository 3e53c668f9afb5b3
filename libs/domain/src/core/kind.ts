import type { z } from 'zod';
import type { Command, TypedCommand } from './command.js';
import type { Change } from './decision.js';
import type { Effects, CommandResult } from './effects.js';
import { ERASED_EVENT, type Erasure } from './erasure.js';
import type { CloudEvent } from './event.js';
import type { Fact } from './facts.js';
import type { Finding } from './finding.js';
import type { LeaseRules } from './lease.js';
import type { Outbox } from './outbox.js';
import type { Query } from './query.js';
import type { Timer } from './timer.js';

/**
 * The declaration of a kind of entity, such as `agent` or `run`: its events, its state, its commands and its queries.
 * The services are generic, and learn all that is particular to a kind from this declaration.
 */
export interface Kind<State = unknown> {
  name: string;
  plural: string;
  help: string;

  /** The schema of each event's data, by the event's name. */
  events: Record<string, z.ZodType<Change['data']>>;
  /** The name of the event that begins each history, and that comes nowhere else in a history. */
  openingEvent?: string;
  /** For a kind whose entities exist before their first event: the state of an entity that has no events. */
  initialState?(id: string): State | undefined;
  /** Gives an entity's next state from its state and one event. */
  fold(state: State | undefined, change: Change, event: CloudEvent): State;
  /** Raise this number when the state's shape or the fold changes. Snapshots and views are then rebuilt. */
  foldVersion: number;

  /** The commands, by verb. */
  commands: Record<string, Command<State>>;
  /** Runs after each caller's command that is not refused, and before the reply. */
  afterCommand?(result: CommandResult<State>, effects: Effects): void | Promise<void>;
  /**
   * Whether an event stops or revokes something. Such an event may use the storage that lifecycle keeps in reserve for
   * when the store is full. The events of an erasure may always use that reserve.
   */
  isUrgent?(change: Change): boolean;
  lease?: Pick<LeaseRules<State>, 'grantedBy' | 'of' | 'expire'>;
  /** The decisions that a state schedules for later. */
  timers?(state: State): Timer[];
  /** What the timers' decisions need to know from outside the entity. */
  timerFacts?: Record<string, Fact>;
  outbox?: Outbox<State>;
  erasure?: Erasure<State>;

  /** The queries, by verb. */
  queries: Record<string, Query>;
  /** The service that keeps a row for each entity. Lifecycle answers from the log for a kind that has no view. */
  view?: { service: 'registry' | 'persistence' };
  /** For a kind whose entities only their owner, admins and workers may see. The first event must have `owner` too. */
  ownerOf?(state: State): string;
  /** The schema of an entity as the API shows it. */
  summary: z.ZodType;
  summarize(state: State, nowMs: number): object;
  /** The fields of the summary that the CLI shows in a table. */
  columns: readonly string[];
  /** The names of the events that decide an entity's status. `wakeline why` starts from the last such event. */
  decisiveEvents: readonly string[];
  /**
   * The names of the events in which a person approved or rejected work. `wakeline why` shows them among the causes.
   */
  approvalEvents?: readonly string[];
  /** Describes an event, as the rest of a sentence that begins with the entity's name. */
  narrate(change: Change): string;
  /**
   * What `wakeline doctor` reports about an entity. The doctor loads every entity of the kind, so there must be few.
   */
  diagnose?(state: State, nowMs: number): Finding[];
}

type StateOf<K extends Kind> = ReturnType<K['fold']>;

/**
 * Requires each command of the kind `K` to be a `TypedCommand`. The compiler first tries a call with `Kind` itself for
 * `K`, before it has inferred anything. That first try must pass, so it requires nothing.
 */
type TypedKind<K extends Kind> = Kind extends K
  ? unknown
  : { commands: { [Verb in keyof K['commands']]: TypedCommand<StateOf<K>, K['commands'][Verb]> } };

/**
 * Declares a kind. The compiler checks each decision against its command's input and facts.
 * The mistakes that the compiler can't find make this function throw.
 */
export function defineKind<const K extends Kind>(kind: K & NoInfer<TypedKind<K>>): K {
  const undeclaredEvent = eventsNamedBy(kind).find((name) => !(name in kind.events));
  if (undeclaredEvent) {
    throw new Error(`The kind ${kind.name} names the event ${undeclaredEvent}, and does not declare it`);
  }
  if (isWatchedBySweeper(kind) && !kind.view) {
    throw new Error(`The kind ${kind.name} needs a view, where the sweeper finds its leases and its pending work`);
  }
  return kind;
}

function eventsNamedBy({ openingEvent, decisiveEvents, approvalEvents = [], lease, erasure }: Kind): string[] {
  const names = [
    openingEvent,
    ...decisiveEvents,
    ...approvalEvents,
    lease?.grantedBy,
    erasure?.tombstone,
    erasure && ERASED_EVENT,
  ];
  return names.filter((name) => name !== undefined);
}

/** Whether a kind can have leases or pending work, which lifecycle's sweeper must watch. */
export function isWatchedBySweeper(kind: Kind): boolean {
  return ['lease', 'timers', 'outbox', 'erasure'].some((member) => member in kind);
}

export function isDeleted<State>(kind: Kind<State>, state: State): boolean {
  return Boolean(kind.erasure?.statusOf(state));
}
