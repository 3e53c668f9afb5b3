import type { Context } from '@opentelemetry/api';
import type { Cause, Kind, Page, DomainReader, WakelineError, SweeperWatch } from '@wakeline/domain';
import type { FinishedEntity, FinishedQuery } from '@wakeline/domain';
import type { AppendResult, ArchiveFolder, Storage } from '@wakeline/log';
import type { Logger } from 'pino';

/** Everything that the kernel needs from outside. The service supplies it from NATS, and the simulator from memory. */
export interface Environment {
  storage: Storage;
  capacity: Capacity;
  views: Views;
  /** Where retention rules archive entities. There is none unless lifecycle has a folder for it. */
  archive?: Archive | undefined;
  /** The log's last restore, if it ever had one. It throws while a restore is under way. */
  lastRestore(): Promise<Restore | undefined>;
  /** It is false while NATS is unavailable, and while a restore is under way. */
  isServing(): boolean;
  logger: Pick<Logger, 'debug' | 'warn'>;
  telemetry: Telemetry;
}

export type Archive = Pick<ArchiveFolder, 'writeSegment' | 'writeBlob'>;

/** The event that ended a restore. */
export type Restore = Cause & { position: number };

/** Whether the store has room for more events. */
export interface Capacity {
  /** While it is true, only urgent events are appended. */
  readonly isFull: boolean;
  /** The error that callers get while the log can't be written. */
  readonly fault: WakelineError | undefined;
  /** Frees the room that is kept for urgent events. It is called when an append finds the store full. */
  spendReserve(): Promise<void>;
  /** It is called when an append gets no answer, and throws if a full disk is why. */
  explainUnansweredAppend(): Promise<void>;
}

/** An entity that the sweeper must look at: its lease, and when its pending work is due. */
export type WatchedEntity = SweeperWatch & { id: string };

/** A page of a view's answer to the sweeper. `position` is the view's checkpoint. */
export type WatchedPage = Page<WatchedEntity> & { position: number };

/** The kernel's queries to the views. */
export interface Views {
  ask: DomainReader['queryView'];
  /** A page of the entities that have work due by `nowMs`. With `leases`, it also has each entity that is leased. */
  listWatched(kind: Kind, query: { nowMs: number; after: string; leases: boolean }): Promise<WatchedPage>;
  listFinished(kind: Kind, query: FinishedQuery): Promise<{ items: FinishedEntity[] }>;
}

export interface Telemetry {
  countConflict(): void;
  countExpiredLease(): void;
  countErasedByRule(kind: string, count: number): void;
  startAppendSpan(event: { kind: string; subject: string; type: string }, parent: Context): AppendSpan;
}

export interface AppendSpan {
  /** The events carry this, so that their readers continue the trace. There is none while tracing is off. */
  traceparent: string | undefined;
  end(appended: AppendResult): void;
  fail(error: unknown): void;
}
