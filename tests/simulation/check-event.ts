import { ERASED_EVENT, isDeleted, type Lease } from '@wakeline/domain';
import { isBlobOf } from '@wakeline/log';
import { describe, type History, type Recorded } from './history.js';
import type { Workload } from './workload.js';

/** The rules of the log promise to recognise a repeat for this many events of its entity. */
const REMEMBERED_EVENTS = 64;
/** A replica counts time in steps of one pulse, and so may find a term over by that much too early. */
const EXPIRY_TOLERANCE_MS = 600;

interface Case {
  recorded: Recorded;
  /** The earlier events of the same entity. */
  earlier: readonly Recorded[];
  history: History;
  workload: Workload | undefined;
}

/** Each rule returns how an event breaks it, or nothing. They hold for every kind. */
const RULES: Record<string, (subject: Case) => string | undefined> = {
  'forked history'({ recorded: { event }, earlier }) {
    const follows = event.revision === earlier.length + 1 && event.prevhash === earlier.at(-1)?.hash;
    return follows ? undefined : 'does not follow from the event before it';
  },

  'applied twice'({ recorded, earlier }) {
    const isFirstAttempt = ({ event, appendedAt }: Recorded): boolean =>
      event.commandid === recorded.event.commandid && appendedAt !== recorded.appendedAt;
    const first = earlier.slice(-REMEMBERED_EVENTS).find(isFirstAttempt);
    return first && `repeats the command of position ${first.position}`;
  },

  'untrue refusal'({ recorded, history }) {
    const sent = history.commands.get(recorded.event.commandid ?? '');
    return sent?.wasRefused && sent.arrivals === 1 ? 'was stored, though its command was refused' : undefined;
  },

  'two holders'({ recorded, earlier }) {
    const held = leaseAfter(earlier.at(-1));
    const holds = leaseAfter(recorded);
    return held && holds && held.id !== holds.id ? 'grants a lease over another' : undefined;
  },

  'write under an old lease'({ recorded, earlier, history, workload }) {
    const sent = history.commands.get(recorded.event.commandid ?? '');
    if (sent?.input.lease === undefined || workload?.verbsOfFormerHolders?.includes(sent.verb)) return undefined;
    const beforeCommand = earlier.findLast(({ event }) => event.commandid !== recorded.event.commandid);
    return leaseAfter(beforeCommand)?.id === sent.input.lease
      ? undefined
      : `comes from a ${sent.verb} whose lease had ended`;
  },

  'lease expired without silence'({ recorded, earlier, history }) {
    const lease = leaseAfter(earlier.at(-1));
    if (!lease || recorded.data.trigger !== 'lease_expired') return undefined;
    const grantedMs = earlier.find(({ event }) => event.id === lease.id)?.storedMs ?? 0;
    const times = [grantedMs, ...(history.heartbeats.get(lease.id) ?? []), recorded.storedMs];
    const longestSilenceMs = Math.max(...times.map((timeMs, index) => timeMs - (times[index - 1] ?? timeMs)));
    if (longestSilenceMs >= lease.ttlMs - EXPIRY_TOLERANCE_MS) return undefined;
    return `ends a lease of ${lease.ttlMs} ms whose holder was never silent for over ${Math.round(longestSilenceMs)} ms`;
  },

  'early timer'({ recorded: { kind, name, data, event }, earlier }) {
    const before = earlier.at(-1);
    const isTimer = event.authid === 'sweeper' && name !== ERASED_EVENT && data.trigger !== 'lease_expired';
    if (!before || !isTimer || before.event.commandid === event.commandid) return undefined;
    const isDue = kind.timers?.(before.state).some(({ dueMs }) => dueMs <= Date.parse(event.time));
    return isDue ? undefined : 'comes from a timer that was not due';
  },

  'event after a tombstone'({ recorded: { kind, name }, earlier }) {
    const before = earlier.at(-1);
    if (!before || !isDeleted(kind, before.state)) return undefined;
    return name === ERASED_EVENT && before.name !== ERASED_EVENT ? undefined : 'follows a deletion';
  },

  'unfinished erasure'({ recorded: { kind, id, name }, earlier, history }) {
    const tombstone = earlier.at(-1);
    if (name !== ERASED_EVENT || !tombstone) return undefined;
    const keptEvent = earlier.slice(0, -1).find(({ isErased }) => !isErased);
    if (keptEvent) return `leaves the event at position ${keptEvent.position}`;
    // What was written after the tombstone is left to the blob collector and the drafts' age, which aren't simulated.
    if ((history.drafts.get(id) ?? Infinity) < tombstone.position) return 'leaves the draft of a reply';
    const keptBlob = [...history.blobs].find(
      ([blob, writtenAt]) => isBlobOf(kind.name, id, blob) && writtenAt < tombstone.position,
    );
    return keptBlob && `leaves the blob ${keptBlob[0]}`;
  },

  'broken promise of its kind': ({ recorded, earlier, workload }) => workload?.checkEvent?.(recorded, earlier),
};

export function checkEvent(recorded: Recorded, history: History, workload: Workload | undefined): void {
  const earlier = history
    .eventsOf(recorded.kind.name, recorded.id)
    .filter(({ position }) => position < recorded.position);
  for (const [rule, check] of Object.entries(RULES)) {
    const breach = check({ recorded, earlier, history, workload });
    if (breach) history.report(rule, `${describe(recorded)} ${breach}`);
  }
}

export function leaseAfter(recorded: Recorded | undefined): Lease | null {
  return recorded?.kind.lease?.of(recorded.state) ?? null;
}
