import { hash } from 'node:crypto';
import { canonicalJson, findCommand, findKind, readChange, type Decision } from '@wakeline/domain';
import type { Operation, Stored, Violation } from './history.js';

/**
 * Compares what clients saw with what the log holds. It takes each kind's rules from the catalogue, so a new kind needs
 * only a workload. It shares nothing with the code that loads, appends and repeats, which is what the faults attack.
 */
export function check(operations: readonly Operation[], log: readonly Stored[]): Violation[] {
  const entities = new Map<string, { stored: Stored[]; sent: Operation[] }>();
  const of = (source: string): { stored: Stored[]; sent: Operation[] } => {
    if (!entities.has(source)) entities.set(source, { stored: [], sent: [] });
    return entities.get(source) ?? of(source);
  };
  for (const stored of log) of(stored.event.source).stored.push(stored);
  for (const sent of operations) of(`/${findKind(sent.kind).plural}/${sent.id}`).sent.push(sent);
  return [...entities].flatMap(([source, { stored, sent }]) => new EntityCheck(source, stored).run(sent));
}

class EntityCheck {
  private readonly violations: Violation[] = [];
  /** The state after each number of events, from none. */
  private readonly states: unknown[] = [undefined];
  /** For each command id, the numbers of its events. */
  private readonly made = new Map<string, number[]>();

  constructor(
    private readonly source: string,
    private readonly stored: readonly Stored[],
  ) {}

  run(sent: Operation[]): Violation[] {
    this.replay();
    const byEnd = sent.toSorted((a, b) => a.endedMs - b.endedMs);
    let [ended, floor] = [0, 0];
    for (const operation of sent.toSorted((a, b) => a.beganMs - b.beganMs)) {
      // Whatever anyone had been told before it began, it must see.
      for (let earlier; (earlier = byEnd[ended]) && earlier.endedMs < operation.beganMs; ended++)
        if (earlier.answer.is === 'acknowledged') floor = Math.max(floor, earlier.answer.revision);
      this.judge(operation, floor);
    }
    return this.violations;
  }

  private fault(rule: string, detail: string): void {
    this.violations.push({ rule, detail: `${this.source}: ${detail}` });
  }

  private replay(): void {
    const kind = findKind(this.source.split('/')[1] ?? '', 'plural');
    for (const [index, { position, event }] of this.stored.entries()) {
      const [before, previous] = [this.states[index], this.stored[index - 1]?.event];
      const change = readChange(kind.name, event);
      const follows =
        event.revision === (previous?.revision ?? 0) + 1 &&
        event.prevhash === (previous && hash('sha256', JSON.stringify(previous)));
      const erasedBefore = index === 0 && typeof change !== 'string' && change.name === kind.erasure?.tombstone;
      if (!follows && !erasedBefore)
        this.fault('forked history', `the event at ${position} does not follow from the one before`);
      const after = typeof change === 'string' ? before : kind.fold(before, change, event);
      const [held, holds] = [before, after].map((state) => (state ? kind.lease?.of(state)?.id : undefined));
      if (held && holds && held !== holds)
        this.fault('two holders', `the lease at ${position} was granted over another`);
      this.states.push(after);
      if (!event.commandid) continue;
      const numbers = [...(this.made.get(event.commandid) ?? []), index + 1];
      this.made.set(event.commandid, numbers);
      if (numbers.length > 1) this.fault('applied twice', `${event.commandid} is there again at ${position}`);
    }
  }

  private judge(operation: Operation, floor: number): void {
    const { key, verb, input, answer, retried, endedMs } = operation;
    const [number] = this.made.get(key) ?? [];
    const own = number === undefined ? undefined : this.stored[number - 1];
    const what = `${verb} ${key}`;
    if (answer.is === 'failed') return this.fault('no answer', `${what}: ${answer.error}`);
    if (number !== undefined && own) {
      const decision = this.decide(operation, number - 1);
      if (
        decision?.outcome !== 'emit' ||
        canonicalJson(decision.changes[0].data) !== this.dataOf(own, decision.changes[0].data)
      )
        this.fault(
          'lease' in input ? 'two holders' : 'illegal event',
          `${what} should not have made the event at ${own.position}`,
        );
    }
    if (answer.is === 'acknowledged' && answer.eventId !== null) {
      if (own?.event.id !== answer.eventId || own.position !== answer.position)
        this.fault('lost', `${what} was acknowledged at ${answer.position}, and is not there`);
      return;
    }
    // A refusal is not stored. So an earlier attempt, still on its way, may succeed once the entity has moved on.
    const last =
      number === undefined ? this.lastBy(endedMs) : retried ? Math.min(number - 1, this.lastBy(endedMs)) : -1;
    for (let events = floor; events <= last; events++) {
      const decision = this.decide(operation, events);
      const given = decision?.outcome === 'refuse' ? decision.reason : (decision?.outcome ?? 'not_found');
      if (given === (answer.is === 'refused' ? answer.reason : 'unchanged')) return;
    }
    if (answer.is === 'refused')
      this.fault('contradicted refusal', `${what} got ${answer.reason}, which no state in its time gives`);
    else
      this.fault(
        'lease' in input ? 'two holders' : 'lost',
        `${what} was told that all is well, which no state in its time gives`,
      );
  }

  /** The way in is no part of what a client asks for. */
  private dataOf({ event: { data } }: Stored, expected: Record<string, unknown>): string {
    return canonicalJson({ ...data, via: expected.via });
  }

  /** How many events there can have been by then. An event's time is from before it was stored. */
  private lastBy(timeMs: number): number {
    let [low, high] = [0, this.stored.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (Date.parse(this.stored[middle]?.event.time ?? '') <= timeMs) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private decide({ kind, id, verb, input, endedMs }: Operation, events: number): Decision | undefined {
    const command = findCommand(findKind(kind), verb);
    const [state, parsed] = [this.states[events], command.input.parse(input)];
    const context = { id, nowMs: endedMs, via: 'http', caller: '', facts: {} } as const;
    return state ? command.decide(state, parsed, context) : command.create?.(parsed, context);
  }
}
