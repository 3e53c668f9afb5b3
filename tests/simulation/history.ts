import { hash } from 'node:crypto';
import { findKind, readChange } from '@wakeline/domain';
import type { Change, CloudEvent, Kind } from '@wakeline/domain';

/** An event as the checks see it. The history keeps the event even after it is erased from the log. */
export interface RecordedEvent extends Change {
  kind: Kind;
  id: string;
  position: number;
  /** The position of the first event of its append. */
  appendedAt: number;
  /** When the event was stored, by the virtual clock. */
  storedMs: number;
  event: CloudEvent;
  hash: string;
  /** The entity's state after the event. */
  state: unknown;
  isErased: boolean;
}

export interface SentCommand {
  verb: string;
  input: { lease?: string };
  /** How many copies of the command have reached a replica, counting its sender's retries. */
  arrivals: number;
  /** Whether the command was refused when it had arrived only once. */
  wasRefused: boolean;
}

/** A broken rule. The first violation is thrown, and ends the simulation. */
export class Violation extends Error {
  constructor(
    readonly rule: string,
    detail: string,
  ) {
    super(`${rule}: ${detail}`);
  }
}

/**
 * The simulator's own record of all that has happened under one seed, which the checks read. It shares no code with the
 * kernel's loads and appends, because those are under test.
 */
export class History {
  /** What users and workers have done outside Wakeline, such as the calls that a provider has billed. */
  readonly sideEffects: object[] = [];
  /** In the order of the log. */
  readonly events: RecordedEvent[] = [];
  /** By command id. */
  readonly commands = new Map<string, SentCommand>();
  /** For each lease, the times at which its holder sent a heartbeat that was not lost, delayed or cut off. */
  readonly heartbeats = new Map<string, number[]>();
  /** The end of the last outage that is too brief to give holders a whole TTL again. */
  briefOutageUntilMs = 0;
  /** The blobs that exist, each with the length that the log had when the blob was last written. */
  readonly blobs = new Map<string, number>();
  /** The drafts that exist, by entity id, each with the length that the log had when the draft was last written. */
  readonly drafts = new Map<string, number>();
  readonly violations: Violation[] = [];
  private readonly byEntity = new Map<string, RecordedEvent[]>();

  eventsOf(kindName: string, id: string): readonly RecordedEvent[] {
    return this.byEntity.get(`${kindName}.${id}`) ?? [];
  }

  /** The events of each entity. */
  entities(): Iterable<readonly RecordedEvent[]> {
    return this.byEntity.values();
  }

  report(rule: string, detail: string): void {
    this.violations.push(new Violation(rule, detail));
  }

  recordAppend(subject: string, bodies: readonly Uint8Array[], appendedAt: number): void {
    const [, , kindName = '', id = ''] = subject.split('.');
    const kind = findKind(kindName);
    const earlier = this.byEntity.get(`${kindName}.${id}`) ?? [];
    this.byEntity.set(`${kindName}.${id}`, earlier);

    for (const [index, body] of bodies.entries()) {
      const position = appendedAt + index;
      const event = JSON.parse(Buffer.from(body).toString()) as CloudEvent;
      const change = readChange(kindName, event);
      if (typeof change === 'string') {
        this.report('unreadable event', `${subject} at ${position} is ${change}`);
        return;
      }

      const recorded: RecordedEvent = {
        ...change,
        kind,
        id,
        event,
        state: kind.fold(earlier.at(-1)?.state, change, event),
        position,
        appendedAt,
        storedMs: performance.now(),
        hash: hash('sha256', body),
        isErased: false,
      };
      earlier.push(recorded);
      this.events.push(recorded);
    }
  }

  recordErasure(position: number): void {
    const recorded = this.events[position - 1];
    if (!recorded) return;
    recorded.isErased = true;
    const { kind, id } = recorded;
    const tombstone = this.eventsOf(kind.name, id).find(({ name }) => name === kind.erasure?.tombstone);
    if (!tombstone || tombstone.position <= position) {
      this.report('lost event', `${describeEvent(recorded)} was erased, and no tombstone follows it`);
    }
  }

  recordHeartbeat(lease: string): void {
    const times = this.heartbeats.get(lease) ?? [];
    times.push(performance.now());
    this.heartbeats.set(lease, times);
  }
}

export function describeEvent({ kind, id, name, position }: RecordedEvent): string {
  return `the event ${name} of the ${kind.name} ${id} at position ${position}`;
}
