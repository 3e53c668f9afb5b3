import type { Context } from '@opentelemetry/api';
import type { Cause, Kind, Page, Reader, WakelineError, Watch } from '@wakeline/domain';
import type { Appended, Storage } from '@wakeline/log';
import type { Logger } from 'pino';

/** All that the kernel needs from outside. The service supplies it from NATS, and the simulator from memory. */
export interface Environment {
  storage: Storage;
  capacity: Capacity;
  views: Views;
  /** The log's last restore, if it ever had one. It throws while a restore is under way. */
  lastRestore(): Promise<Restore | undefined>;
  /** It is false while NATS is away, and while a restore is under way. */
  isServing(): boolean;
  logger: Pick<Logger, 'debug' | 'warn'>;
  telemetry: Telemetry;
}

/** The event that ended a restore. */
export type Restore = Cause & { position: number };

/** Whether the store has room for more events. */
export interface Capacity {
  /** While it is true, only urgent events are appended. */
  readonly isFull: boolean;
  /** Why the log can't be written, as a caller is told. */
  readonly fault: WakelineError | undefined;
  /** Frees the room that is kept for urgent events. It is called when an append finds the store full. */
  spendReserve(): Promise<void>;
  /** It is called when an append gets no answer, and throws if a full disk is why. */
  explainSilence(): Promise<void>;
}

export type WatchedEntity = Watch & { id: string };

/** `position` is how far the view had read. */
export type WatchedPage = Page<WatchedEntity> & { position: number };

export interface Views {
  ask: Reader['askView'];
  /** A page of the entities that have work due by `nowMs`. With `leases`, it also has each entity that is leased. */
  listWatched(kind: Kind, query: { nowMs: number; after: string; leases: boolean }): Promise<WatchedPage>;
}

export interface Telemetry {
  countConflict(): void;
  countExpiredLease(): void;
  startAppendSpan(event: { kind: string; subject: string; type: string }, parent: Context): AppendSpan;
}

export interface AppendSpan {
  /** The events carry it, so the trace goes on to whatever reads them. There is none while tracing is off. */
  traceparent: string | undefined;
  end(appended: Appended): void;
  fail(error: unknown): void;
}
