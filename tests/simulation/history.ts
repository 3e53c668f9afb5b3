import { hash } from 'node:crypto';
import { findKind, readChange } from '@wakeline/domain';
import type { Change, CloudEvent, Kind } from '@wakeline/domain';

/** An event as the checks see it. They keep it even after it is erased from the log. */
export interface Recorded extends Change {
  kind: Kind;
  id: string;
  position: number;
  /** The position of the first event of its append. */
  appendedAt: number;
  /** When it was stored, by the virtual clock. */
  storedMs: number;
  event: CloudEvent;
  hash: string;
  /** Its entity's state after it. */
  state: unknown;
  isErased: boolean;
}

export interface SentCommand {
  verb: string;
  input: { lease?: string };
  /** How many copies of it have reached a replica, counting its sender's retries. */
  arrivals: number;
  /** Whether its one arrival so far was answered with a refusal. */
  wasRefused: boolean;
}

export class Violation extends Error {
  constructor(
    readonly rule: string,
    detail: string,
  ) {
    super(`${rule}: ${detail}`);
  }
}

/** All that has happened under one seed. It shares no code with the kernel's loads and appends, which are what is tested. */
export class History {
  /** In the order of the log. */
  readonly events: Recorded[] = [];
  /** By command id. */
  readonly commands = new Map<string, SentCommand>();
  /** For each lease, when its holder sent each heartbeat that no fault of the holder's own held up. */
  readonly heartbeats = new Map<string, number[]>();
  /** The end of the last outage that is too brief to give holders a whole TTL again. */
  briefOutageUntilMs = 0;
  /** The blobs that exist, each with the length that the log had when the blob was last written. */
  readonly blobs = new Map<string, number>();
  /** The same for the drafts of replies, by their entities' ids. */
  readonly drafts = new Map<string, number>();
  readonly violations: Violation[] = [];
  private readonly byEntity = new Map<string, Recorded[]>();

  eventsOf(kindName: string, id: string): readonly Recorded[] {
    return this.byEntity.get(`${kindName}.${id}`) ?? [];
  }

  /** The events of each entity. */
  entities(): Iterable<readonly Recorded[]> {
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
      if (typeof change === 'string') return this.report('unreadable event', `${subject} at ${position} is ${change}`);
      const state = kind.fold(earlier.at(-1)?.state, change, event);
      const stored = { position, appendedAt, storedMs: performance.now(), hash: hash('sha256', body), isErased: false };
      const recorded = { ...change, kind, id, event, state, ...stored };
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
    if (!tombstone || tombstone.position <= position)
      this.report('lost event', `${describe(recorded)} was erased, and no tombstone follows it`);
  }

  recordHeartbeat(lease: string): void {
    const times = this.heartbeats.get(lease) ?? [];
    times.push(performance.now());
    this.heartbeats.set(lease, times);
  }
}

export function describe({ kind, id, name, position }: Recorded): string {
  return `the event ${name} of the ${kind.name} ${id} at position ${position}`;
}
