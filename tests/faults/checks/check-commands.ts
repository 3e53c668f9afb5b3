import { hash } from 'node:crypto';
import { canonicalJson, findCommand, findKind, readChange } from '@wakeline/domain';
import type { CloudEvent, Decision } from '@wakeline/domain';
import type { Operation, StoredEvent, Violation } from '../history.js';
import { groupBy, reporterFor, type ReportViolation } from './stored-events.js';

/** The cases in which one decision gives several events, which then share an idempotency key. */
const SHARED_KEY_CASES = [continuesSweep, continuesCharges, takesKeptSignal];

/**
 * The fault suite's main check. It compares the answer to each command with the log: no acknowledged command is lost or
 * applied twice, no history forks, and every refusal is one that the entity's state could have given at the time.
 *
 * It takes each kind's rules from the catalogue, so a new kind needs only a workload. It shares no code with the loads,
 * appends and duplicate detection that the faults attack.
 */
export function checkCommands(operations: readonly Operation[], log: readonly StoredEvent[]): Violation[] {
  const eventsBySource = groupBy(log, ({ event }) => event.source);
  const operationsBySource = groupBy(operations, ({ kind, id }) => `/${findKind(kind).plural}/${id}`);

  const violations: Violation[] = [];
  for (const source of new Set([...eventsBySource.keys(), ...operationsBySource.keys()])) {
    const checker = new EntityChecker(source, eventsBySource.get(source) ?? [], reporterFor(source, violations));
    checker.replayEvents();
    checker.checkOperations(operationsBySource.get(source) ?? []);
  }
  return violations;
}

/** Checks one entity. A revision here is a count of the entity's events, so revision 0 is before the first event. */
class EntityChecker {
  /** The entity's state at each revision. */
  private readonly states: unknown[] = [undefined];
  /** For each idempotency key, the revision of its first event. */
  private readonly revisionsByKey = new Map<string, number>();

  constructor(
    private readonly source: string,
    private readonly events: readonly StoredEvent[],
    private readonly report: ReportViolation,
  ) {}

  /** Folds the events, and checks that they form one chain, with one holder at a time and one event for each key. */
  replayEvents(): void {
    const [, plural = ''] = this.source.split('/');
    const kind = findKind(plural, 'plural');
    const leaseIdOf = (state: unknown): string | undefined => (state ? kind.lease?.of(state)?.id : undefined);

    for (const [index, { position, event }] of this.events.entries()) {
      const previous = this.events[index - 1]?.event;
      const change = readChange(kind.name, event);
      const isReadable = typeof change !== 'string';
      const areEarlierEventsErased = index === 0 && isReadable && change.name === kind.erasure?.tombstone;
      if (!isNextInChain(event, previous) && !areEarlierEventsErased) {
        this.report('forked history', `the event at ${position} does not follow from the one before`);
      }

      const stateBefore = this.states[index];
      const stateAfter = isReadable ? kind.fold(stateBefore, change, event) : stateBefore;
      this.states.push(stateAfter);
      const leaseBefore = leaseIdOf(stateBefore);
      const leaseAfter = leaseIdOf(stateAfter);
      if (leaseBefore && leaseAfter && leaseBefore !== leaseAfter) {
        this.report('two holders', `the lease at ${position} was granted over another`);
      }

      const key = event.commandid;
      if (!key || SHARED_KEY_CASES.some((isCase) => isCase(event, previous))) continue;
      if (this.revisionsByKey.has(key)) this.report('applied twice', `${key} is there again at ${position}`);
      else this.revisionsByKey.set(key, index + 1);
    }
  }

  /** A command must see every revision that was acknowledged to any client before the command began. */
  checkOperations(operations: Operation[]): void {
    const inOrderOfEnd = operations.toSorted((a, b) => a.endedMs - b.endedMs).values();
    let nextToEnd = inOrderOfEnd.next().value;
    let minRevision = 0;

    for (const operation of operations.toSorted((a, b) => a.beganMs - b.beganMs)) {
      while (nextToEnd && nextToEnd.endedMs < operation.beganMs) {
        const { answer } = nextToEnd;
        if (answer.is === 'acknowledged') minRevision = Math.max(minRevision, answer.revision);
        nextToEnd = inOrderOfEnd.next().value;
      }
      this.checkOperation(operation, minRevision);
    }
  }

  private checkOperation(operation: Operation, minRevision: number): void {
    const { key, verb, input, answer } = operation;
    const label = `${verb} ${key}`;
    if (answer.is === 'failed') {
      this.report('no answer', `${label}: ${answer.error}`);
      return;
    }

    const hasLease = 'lease' in input;
    const ownRevision = this.revisionsByKey.get(key);
    const ownEvent = ownRevision === undefined ? undefined : this.events[ownRevision - 1];
    if (ownRevision !== undefined && ownEvent && !this.wouldEmit(operation, ownRevision - 1, ownEvent.event)) {
      const rule = hasLease ? 'two holders' : 'illegal event';
      this.report(rule, `${label} should not have made the event at ${ownEvent.position}`);
    }

    if (answer.is === 'refused') {
      if (this.couldAnswer(operation, answer.reason, minRevision)) return;
      this.report('contradicted refusal', `${label} got ${answer.reason}, which no state in its time gives`);
    } else if (answer.eventId === null) {
      if (this.couldAnswer(operation, 'unchanged', minRevision)) return;
      const rule = hasLease ? 'two holders' : 'lost';
      this.report(rule, `${label} was acknowledged with no event, which no state in its time gives`);
    } else if (ownEvent?.event.id !== answer.eventId || ownEvent.position !== answer.position) {
      this.report('lost', `${label} was acknowledged at ${answer.position}, and is not there`);
    }
  }

  /** Whether the command, decided at the revision, gives the event's data. */
  private wouldEmit(operation: Operation, revision: number, event: CloudEvent): boolean {
    const decision = this.decideAt(revision, operation);
    if (decision?.outcome !== 'emit') return false;
    const expected: Record<string, unknown> = decision.changes[0].data;
    // `via` names the transport, which is no part of what the client asked for.
    return canonicalJson(expected) === canonicalJson({ ...event.data, via: expected.via });
  }

  /** Whether some state that the command may have met gives `result`, which is a refusal's reason or `unchanged`. */
  private couldAnswer(operation: Operation, result: string, minRevision: number): boolean {
    let maxRevision = this.maxRevisionAt(operation.endedMs);
    const ownRevision = this.revisionsByKey.get(operation.key);
    if (ownRevision !== undefined) {
      // The command has an event, though its answer had none. Only a retry can explain that: a refusal is not stored,
      // so an earlier attempt that is still in flight may succeed after the entity has changed.
      if (!operation.retried) return false;
      maxRevision = Math.min(maxRevision, ownRevision - 1);
    }

    for (let revision = minRevision; revision <= maxRevision; revision++) {
      if (resultOf(this.decideAt(revision, operation)) === result) return true;
    }
    return false;
  }

  /**
   * The highest revision that can have existed at the time, by binary search. An event is dated before it is stored.
   */
  private maxRevisionAt(timeMs: number): number {
    let low = 0;
    let high = this.events.length;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (Date.parse(this.events[middle]?.event.time ?? '') <= timeMs) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Returns undefined if the entity does not exist at the revision, and the command can't create it. */
  private decideAt(revision: number, { kind, id, verb, input, endedMs }: Operation): Decision | undefined {
    const command = findCommand(findKind(kind), verb);
    const state = this.states[revision];
    const parsedInput = command.input.parse(input);
    const context = { id, nowMs: endedMs, via: 'http', caller: '', facts: {} } as const;
    return state ? command.decide(state, parsedInput, context) : command.create?.(parsedInput, context);
  }
}

function isNextInChain(event: CloudEvent, previous: CloudEvent | undefined): boolean {
  const previousHash = previous && hash('sha256', JSON.stringify(previous));
  return event.revision === (previous?.revision ?? 0) + 1 && event.prevhash === previousHash;
}

/**
 * After an outage, one decision of a schedule's timer gives an event for each due time, and those events share a key.
 * Each is for the time after the one before, which a decision that was applied twice would not be.
 */
function continuesSweep(event: CloudEvent, previous: CloudEvent | undefined): boolean {
  if (!previous || !event.source.startsWith('/schedules/') || event.authid !== 'sweeper') return false;
  const isSameDecision = event.commandid === previous.commandid && event.time === previous.time;
  return isSameDecision && event.data.time === previous.data.nextAt;
}

/** One decision of an account's timer charges each held call that has ended. `checkLedger` finds a repeated charge. */
function continuesCharges(event: CloudEvent, previous: CloudEvent | undefined): boolean {
  const isTimersCharge = ({ type, authid }: CloudEvent): boolean =>
    type === 'wakeline.account.charged.v1' && authid === 'sweeper';
  if (!previous || !isTimersCharge(previous) || !isTimersCharge(event)) return false;
  const isSameDecision = event.commandid === previous.commandid && event.time === previous.time;
  return isSameDecision && event.data.call !== previous.data.call;
}

/** One command both opens and ends the wait for a signal that was kept, so those two events share a key. */
function takesKeptSignal(event: CloudEvent, previous: CloudEvent | undefined): boolean {
  if (previous?.type !== 'wakeline.run.awaited.v1' || event.type !== 'wakeline.run.resolved.v1') return false;
  const isSameDecision = event.commandid === previous.commandid && event.time === previous.time;
  return isSameDecision && event.data.kind === 'signal' && event.data.step === previous.data.step;
}

function resultOf(decision: Decision | undefined): string {
  if (!decision) return 'not_found';
  return decision.outcome === 'refuse' ? decision.reason : decision.outcome;
}
