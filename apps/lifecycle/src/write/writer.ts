import { isError, notFoundError, quote, WakelineError } from '@wakeline/domain';
import type { CommandResult, Decision, Emission, DomainReader } from '@wakeline/domain';
import { logSubject, parseEntry, positionOfCommand, type AppendResult, type Entity } from '@wakeline/log';
import type { Environment, Restore } from '../environment.js';
import { sleep } from '../sleep.js';
import { batchQueuedCommands } from './batch.js';
import type { Entities } from './entities.js';
import { readEarlyFacts, readFacts } from './facts.js';
import { KeyedQueue } from './keyed-queue.js';
import { leaseExpiryRequest } from './lease-expiry-request.js';
import { chainEndOf, moveTextsToBlobs, propose, type Proposal } from './proposal.js';
import type { CommandRequest } from './request.js';
import { COMMAND_TIMEOUT_MS, PendingCommand, type Decided } from './pending-command.js';
import { requireRoom } from './urgency.js';

const UNCLEAR_WAIT_MS = 100;
const MAX_CONFLICT_WAIT_MS = 100;
/** After this many failures a command is appended alone, in case it is the batch that the server won't take. */
const MAX_FAILED_BATCHES = 2;

/**
 * A decision, or one of the two outcomes that the writer finds by itself: the command is a duplicate, or its entity
 * does not exist.
 */
type Outcome = Decision | { outcome: 'duplicate'; position: number } | { outcome: 'missing' };

/**
 * The one loop that writes the log outside a restore, for every kind: load the entity, decide the command, append its
 * events.
 */
export class Writer {
  private readonly queue = new KeyedQueue<PendingCommand>();

  constructor(
    private readonly environment: Environment,
    private readonly entities: Entities,
    private readonly reader: DomainReader,
  ) {}

  /** It throws if the command is refused. The commands for one entity are taken in the order that they came. */
  execute(request: CommandRequest): Promise<CommandResult> {
    const pending = new PendingCommand(request, readEarlyFacts(request, this.reader));
    return this.queue.run(logSubject(request.kind.name, request.id), pending, async (queued) => {
      if (pending.result) return pending.result;
      const restore = await this.environment.lastRestore();
      if (restore) await this.endLeaseFromBefore(restore, request);
      return this.run(pending, queued);
    });
  }

  private async run(pending: PendingCommand, queued: readonly PendingCommand[]): Promise<CommandResult> {
    for (let attempt = 1; !pending.isLate; attempt++) {
      const { entity, isConfirmed } = await this.load(pending, attempt);
      const { decision, ...basis } = await this.decide(pending, entity);

      if (decision.outcome === 'emit') {
        await this.append(pending, entity, { decision, ...basis }, queued);
        if (pending.result) return pending.result;
        await backOff(pending);
      } else if (pending.mayYetBeStored(entity)) {
        // An earlier append of this command had no answer. If that append lands later, a refusal now would be untrue.
        await sleep(UNCLEAR_WAIT_MS);
      } else if (isConfirmed) {
        // Another replica may have changed the entity, so the cache alone never decides to store nothing.
        return this.answerWithoutAppend(pending, entity, { decision, ...basis });
      }
    }
    throw this.environment.capacity.fault ?? timedOut();
  }

  /** The first attempt trusts the cache, since a conditional append finds out whether the cache was right. */
  private async load(
    { request }: PendingCommand,
    attempt: number,
  ): Promise<{ entity: Entity | undefined; isConfirmed: boolean }> {
    const { kind, id, verb, command } = request;
    // A heartbeat makes no event, so its answer always needs to be confirmed.
    if (verb === 'heartbeat') return { entity: await this.entities.confirm(kind, id), isConfirmed: true };
    const cached = this.entities.cached(kind, id);
    const mayTrustCache = attempt === 1 && (cached !== undefined || command.isUsuallyNew);
    if (mayTrustCache) return { entity: cached, isConfirmed: false };
    return { entity: await this.entities.load(kind, id), isConfirmed: true };
  }

  private async decide(pending: PendingCommand, entity: Entity | undefined): Promise<Decided<Outcome>> {
    const { kind, id } = pending.request;
    const state = entity?.state ?? kind.initialState?.(id);
    const isFound = pending.findsEntity(state);
    // A duplicate needs the facts too, for the fields that its command adds to the reply.
    const facts = isFound ? await readFacts(pending, state, this.reader) : {};
    const position = entity && positionOfCommand(pending, entity);
    if (position === undefined && isFound) return pending.decide(state, facts);
    const decision: Outcome = position === undefined ? { outcome: 'missing' } : { outcome: 'duplicate', position };
    return { decision, state, facts, nowMs: Date.now() };
  }

  /**
   * Stores a command's events, and those of the queued commands that can join them. Each stored command gets its
   * result.
   */
  private async append(
    pending: PendingCommand,
    entity: Entity | undefined,
    decided: Decided<Emission>,
    queued: readonly PendingCommand[],
  ): Promise<void> {
    const { storage, capacity, telemetry } = this.environment;
    const { kind, id } = pending.request;
    requireRoom(capacity, pending.request, decided.decision);
    const decision = await moveTextsToBlobs(kind, decided.decision, (text) =>
      storage.blobs.putText(kind.name, id, text),
    );
    const proposal = propose(pending, { ...decided, decision }, chainEndOf(entity), telemetry);
    const mayBatch = pending.failedAppends < MAX_FAILED_BATCHES && !capacity.isFull;
    const batch = await batchQueuedCommands(proposal, mayBatch ? queued : [], entity, this.reader, telemetry);
    // The load may have been slow, or this process frozen.
    if (pending.isLate) return;

    const expected = entity?.head.position ?? 0;
    for (const member of batch) member.pending.lastAppended = member.decided;
    const appended = await this.store(logSubject(kind.name, id), batch, expected);
    if (typeof appended === 'number') return this.commit(entity, batch, appended);
    pending.failedAppends++;
    if (appended === 'conflict') return telemetry.countConflict();
    for (const member of batch) member.pending.markUnclear(expected);
    await capacity.explainUnansweredAppend();
  }

  private async store(subject: string, batch: Proposal[], expected: number): Promise<AppendResult> {
    const { storage, capacity } = this.environment;
    const bodies = batch.flatMap(({ events }) => events.map(({ body }) => body));
    try {
      const appended = await storage.events.append(subject, bodies, expected);
      if (typeof appended !== 'number') for (const { span } of batch) span.end(appended);
      return appended;
    } catch (error) {
      for (const { span } of batch) span.fail(error);
      if (!isError(error, 'store_full')) throw error;
      // With the reserve freed, the command is decided again, like a command that lost a race.
      await capacity.spendReserve();
      return 'conflict';
    }
  }

  /** Brings the cache up to the events that were stored from a position on, and gives each command its result. */
  private commit(before: Entity | undefined, batch: Proposal[], firstPosition: number): void {
    let entity = before;
    let nextPosition = firstPosition;
    for (const { pending, decided, events, last, span } of batch) {
      const { kind, id, input } = pending.request;
      for (const event of events) entity = this.entities.advance(kind, id, entity, event, nextPosition++);
      const { state, event, revision } = last;
      const position = nextPosition - 1;
      pending.result = { id, input, facts: decided.facts, before: decided.state, state, event, position, revision };
      span.end(position);
    }
  }

  private async answerWithoutAppend(
    pending: PendingCommand,
    entity: Entity | undefined,
    { decision, state, facts }: Decided<Exclude<Outcome, Emission>>,
  ): Promise<CommandResult> {
    const { kind, id, input } = pending.request;
    if (decision.outcome === 'missing') throw notFoundError(kind.name, id);
    if (decision.outcome === 'refuse') throw new WakelineError(decision.code, decision.detail, decision);
    const result = { id, input, facts, before: state, state };
    if (decision.outcome === 'duplicate') {
      // What follows from a command may depend on what it changed, so the result has the state from before its append.
      const before = pending.lastAppended ? pending.lastAppended.state : state;
      return { ...result, before, ...(await this.readOwnEvent(pending, decision.position)) };
    }
    return { ...result, event: null, position: entity?.head.position ?? 0, revision: entity?.head.revision ?? 0 };
  }

  /** A duplicate is answered with the last event that the command stored the first time. */
  private async readOwnEvent(
    pending: PendingCommand,
    position: number,
  ): Promise<Pick<CommandResult, 'event' | 'position' | 'revision'>> {
    const { commandid, commandhash } = pending;
    const entry = await this.environment.storage.events.at(position);
    // The entity has been deleted and erased since it was loaded.
    if (!entry) throw notFoundError(pending.request.kind.name, pending.request.id);
    const event = parseEntry(entry)?.event;
    if (event?.commandid === commandid && event.commandhash === commandhash) {
      return { event, position, revision: event.revision };
    }
    const detail = `The Idempotency-Key ${quote(commandid)} was used for a different command, at position ${position}`;
    throw new WakelineError('conflict', detail, { reason: 'idempotency_key_reused' });
  }

  /** A lease that is older than the last restore is void. It ends, in an event, before anything else is decided. */
  private async endLeaseFromBefore(restore: Restore, { kind, id }: CommandRequest): Promise<void> {
    if (!kind.lease) return;
    const entity = this.entities.cached(kind, id) ?? (await this.entities.load(kind, id));
    // That event comes before any other, so an entity with an event since the restore has no such lease.
    if (!entity || entity.head.position >= restore.position) return;
    const lease = kind.lease.of(entity.state);
    if (lease) await this.run(new PendingCommand(leaseExpiryRequest(kind, id, lease.id, restore)), []);
  }
}

/**
 * The first retry is immediate. Later ones wait for a random time, so that replicas which keep colliding fall out of
 * step.
 */
async function backOff({ failedAppends }: PendingCommand): Promise<void> {
  if (failedAppends > 1) await sleep(Math.random() * Math.min(2 ** failedAppends, MAX_CONFLICT_WAIT_MS));
}

function timedOut(): WakelineError {
  const detail = `The log did not confirm the command in ${COMMAND_TIMEOUT_MS / 1000} s`;
  return new WakelineError('unavailable', `${detail}; send it again with the same Idempotency-Key`);
}
