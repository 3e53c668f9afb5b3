// A schedule's state, and the fold that builds it from events.
import { z } from 'zod';
import { causeOf, entityIdOf, Time, type Cause, type CloudEvent, type KindRef } from '../../core/index.js';
import type { FiringData, ScheduleChange, ScheduleSettings } from './events.js';

/** @limit runs A schedule's firings that wait for their runs to start. Later times wait, within `catchUp`. */
export const MAX_PENDING_FIRINGS = 100;

/** A run's id has room for this much of its schedule's id. */
const MAX_RUN_ID_PREFIX_CHARS = 100;
const RUN_ID_SUFFIX_CHARS = 8;

export const FiringOutcome = z.enum(['started', 'skipped', 'missed', 'failed']);
export type FiringOutcome = z.infer<typeof FiringOutcome>;

export const LastFiring = z.object({
  time: Time,
  outcome: FiringOutcome,
  error: z.string().nullable().describe('Why the run could not be started'),
});

/** A firing whose run is still to be started. */
export interface PendingFiring extends FiringData {
  run: string;
  isTriggered: boolean;
  /** The event that recorded the firing, and when. */
  cause: Cause;
  recordedAt: string;
}

type ScheduleStatus =
  | { state: 'active'; nextAt: string; pauseReason: null }
  | { state: 'paused'; nextAt: null; pauseReason: string | null }
  | { state: 'deleted'; nextAt: null; pauseReason: null };

interface ScheduleFields extends ScheduleSettings {
  id: string;
  /** The last `set` event, which firings name as their cause. */
  origin: Cause;
  /** The runs start in this order. */
  pending: PendingFiring[];
  lastRun: string | null;
  lastFiring: z.infer<typeof LastFiring> | null;
  lastLostFiring: z.infer<typeof LastFiring> | null;
  totals: Record<FiringOutcome, number>;
  setBy: string;
  setRevision: number;
  createdAt: string;
  updatedAt: string;
  revision: number;
}

export type ScheduleRecord = ScheduleFields & ScheduleStatus;
export type ActiveSchedule = Extract<ScheduleRecord, { state: 'active' }>;

export const SCHEDULE: KindRef<ScheduleRecord, ScheduleChange> = { name: 'schedule' };

export function fold(before: ScheduleRecord | undefined, change: ScheduleChange, event: CloudEvent): ScheduleRecord {
  const lastUpdate = { updatedAt: event.time, revision: event.revision };
  if (change.name === 'set') {
    const { nextAt, ...settings } = change.data;
    const status: ScheduleStatus = nextAt ? activeUntil(nextAt) : pausedFor(before?.pauseReason);
    const setter = { origin: causeOf(event), setBy: event.authid ?? 'unknown', setRevision: event.revision };
    return { ...(before ?? neverFired(event)), ...settings, ...status, ...setter, ...lastUpdate };
  }
  if (!before) throw new Error(`${event.source} has an event before it is set`);

  const schedule = { ...before, ...firingsAfter(before, change, event), ...lastUpdate };
  return { ...schedule, ...statusAfter(schedule, change) };
}

type FiringFields = Pick<ScheduleFields, 'pending' | 'lastRun' | 'lastFiring' | 'lastLostFiring' | 'totals'>;

function neverFired(event: CloudEvent): FiringFields & Pick<ScheduleFields, 'id' | 'createdAt'> {
  const totals = { started: 0, skipped: 0, missed: 0, failed: 0 };
  return {
    id: entityIdOf(event),
    createdAt: event.time,
    pending: [],
    lastRun: null,
    lastFiring: null,
    lastLostFiring: null,
    totals,
  };
}

function activeUntil(nextAt: string): ScheduleStatus {
  return { state: 'active', nextAt, pauseReason: null };
}

function pausedFor(reason: string | null | undefined): ScheduleStatus {
  return { state: 'paused', nextAt: null, pauseReason: reason ?? null };
}

function statusAfter(before: ScheduleStatus, { name, data }: ScheduleChange): ScheduleStatus {
  switch (name) {
    case 'resumed':
    case 'fired':
    case 'skipped':
    case 'missed':
      return activeUntil(data.nextAt);
    case 'paused':
      return pausedFor(data.reason);
    case 'deleted':
      return { state: 'deleted', nextAt: null, pauseReason: null };
    default:
      return before;
  }
}

function firingsAfter(before: FiringFields, { name, data }: ScheduleChange, event: CloudEvent): Partial<FiringFields> {
  const { pending } = before;
  switch (name) {
    case 'fired':
    case 'triggered':
      return { pending: [...pending, pendingFiringOf(data, name === 'triggered', event)] };
    case 'skipped':
    case 'missed':
      return withOutcome(before, { time: data.time, outcome: name, error: null }, data.count);
    case 'started':
    case 'failed':
      return {
        ...withOutcome(before, { time: data.time, outcome: name, error: name === 'failed' ? data.error : null }, 1),
        pending: pending.filter(({ run }) => run !== data.run),
        lastRun: name === 'started' ? data.run : before.lastRun,
      };
    case 'deleted':
      return { pending: [] };
    default:
      return {};
  }
}

function withOutcome(before: FiringFields, firing: z.infer<typeof LastFiring>, count: number): Partial<FiringFields> {
  const { outcome } = firing;
  const isLost = outcome === 'missed' || outcome === 'failed';
  return {
    lastFiring: firing,
    lastLostFiring: isLost ? firing : before.lastLostFiring,
    totals: { ...before.totals, [outcome]: before.totals[outcome] + count },
  };
}

function pendingFiringOf({ time, overlap }: FiringData, isTriggered: boolean, event: CloudEvent): PendingFiring {
  const run = runIdOf(event, time);
  return { run, time, ...(overlap && { overlap }), isTriggered, cause: causeOf(event), recordedAt: event.time };
}

/**
 * The id of a firing's run, such as `nightly-20270131-020000-3f9a1c2b`. Every replica derives the same id from the
 * firing's event, so a firing starts one run however often it is delivered. The suffix is the random end of the event's
 * id, so nobody can take the run's id in advance.
 */
export function runIdOf(event: CloudEvent, time: string): string {
  const prefix = entityIdOf(event).slice(0, MAX_RUN_ID_PREFIX_CHARS);
  const toTheSecond = time.slice(0, '2027-01-31T02:00:00'.length);
  const compactTime = toTheSecond.replace(/[-:]/g, '').replace('T', '-');
  return `${prefix}-${compactTime}-${event.id.slice(-RUN_ID_SUFFIX_CHARS)}`;
}

/** Whether a pause holds up the pending firings. It holds those that were queued, unless a caller triggered them. */
export function isQueueHeld({ state, pending }: ScheduleRecord): boolean {
  const [first] = pending;
  return state === 'paused' && first?.overlap === 'queue' && !first.isTriggered;
}
