import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { deflate, isError, notFound, quote, unchanged, WakelineError } from '@wakeline/domain';
import type { Change, Command, Expiry, Kind, WatchedLease } from '@wakeline/domain';
import {
  advance,
  BlobStore,
  Log,
  logSubject,
  parseEntry,
  positionOf,
  storeFull,
  type Appended,
  type Entity,
} from '@wakeline/log';
import { Connection, failSpan, Host } from '@wakeline/service';
import type { Counter } from 'prom-client';
import { Entities } from './entities.js';
import { Facts } from './facts.js';
import { followers } from './followers.js';
import { SWEEPER } from './origin.js';
import { StorageGuard } from './storage/storage-guard.js';
import { PATIENCE_MS, schemaOf, Task, type Outcome, type Proposal, type Request } from './task.js';
import { Turns } from './turns.js';

const UNCLEAR_WAIT_MS = 100;

/** The one loop that writes the log outside a restore, for every kind: load, decide, append. */
@Injectable()
export class Executor {
  private readonly turns = new Turns<Task>();
  private readonly conflicts: Counter;
  private readonly expiredLeases: Counter;

  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Facts) private readonly facts: Facts,
    @Inject(BlobStore) private readonly blobs: BlobStore,
    @Inject(StorageGuard) private readonly storage: StorageGuard,
    @Inject(Host) host: Host,
  ) {
    this.conflicts = host.counter('append_conflicts', 'Appends that lost a race, and were decided again');
    this.expiredLeases = host.counter('leases_expired', 'Leases that ended because their holder fell silent');
  }

  async execute(request: Request): Promise<object> {
    const { kind, id, command, input } = request;
    const task = new Task(request, this.facts.ahead(command.reads?.(input), input));
    const turn = async (line: readonly Task[]): Promise<Outcome> => {
      if (task.outcome) return task.outcome;
      const restore = await this.connection.gate.pass();
      if (restore && kind.expire) await this.voidLease(request, restore);
      return this.run(task, line);
    };
    const { state, revision, event, position, facts } = await this.turns.take(logSubject(kind.name, id), task, turn);
    const entity = kind.summarize(state, Date.now());
    return { position, revision, event, entity, ...command.adds?.of(state, event, facts, input) };
  }

  /** The sweeper's own command. */
  expire(kind: Kind, id: string, input: Expiry): Promise<object> {
    return this.execute(expiry(kind, id, input));
  }

  /** Ends a lease whose holder was silent for its term. A view may have named the term, so the log must confirm it. */
  async expireSilent(kind: Kind, id: string, lease: WatchedLease): Promise<object> {
    const entity = await this.entities.load(kind, id);
    const held = entity && kind.watch(entity.state).lease;
    if (held?.id === lease.id && held.ttlMs > lease.ttlMs)
      throw new Error(`The view gave a term of ${lease.ttlMs} ms for a lease of ${held.ttlMs} ms`);
    return this.expire(kind, id, { lease: lease.id });
  }

  /** A lease that is older than the last restore is void. It ends, in an event, before anything else is decided. */
  private async voidLease(
    { kind, id }: Request,
    restore: NonNullable<Expiry['restore']> & { position: number },
  ): Promise<void> {
    const entity = this.entities.cached(kind, id) ?? (await this.entities.load(kind, id));
    // Since this comes before any other event, an entity with a later event has no such lease.
    const lease = entity && entity.head.position < restore.position ? kind.watch(entity.state).lease : null;
    if (lease) await this.run(new Task(expiry(kind, id, { lease: lease.id, restore })), []);
  }

  private async run(task: Task, line: readonly Task[]): Promise<Outcome> {
    const { kind, id, verb } = task.request;
    // A heartbeat makes no event, so it would always have to be confirmed.
    const load = verb === 'heartbeat' ? 'recheck' : 'load';
    let entity = load === 'load' ? this.entities.cached(kind, id) : undefined;
    let confirmed = false;

    for (let lost = 0; !task.late; confirmed = true) {
      if (confirmed || !entity) [entity, confirmed] = [await this.entities[load](kind, id), true];
      const repeated = entity && positionOf(task, entity);
      const state = entity?.state ?? kind.blank?.(id);
      const open = admits(task.request, state);
      const facts = open ? await this.facts.of(task, state) : undefined;
      const nowMs = Date.now();
      const decision = open ? task.decide(state, facts, nowMs) : undefined;

      if (repeated === undefined && decision?.outcome === 'emit') {
        if (this.storage.isFull && !isUrgent(task.request, decision.change)) throw storeFull();
        const change = await this.fitted(task.request, decision.change);
        const before = entity && { state: entity.state, revision: entity.head.revision, hash: entity.head.hash };
        const first = task.propose({ ...decision, change }, before, facts, nowMs);
        // After two failures it goes alone, in case it is the batch that the server won't take.
        const together = line.length > 1 && lost < 2 && !this.storage.isFull;
        const behind = together ? await followers(first, line.slice(1), entity, this.facts) : [];
        // The load may have been slow, or this process frozen.
        if (task.late) break;
        const position = await this.append(entity, first, behind);
        if (task.outcome) return task.outcome;
        if (position === 'conflict') this.conflicts.inc();
        if (position === 'unclear') await this.storage.explainSilence();
        // Replicas that keep meeting on one entity fall out of step.
        if (++lost > 1) await sleep(Math.random() * Math.min(2 ** lost, 100));
      } else if (confirmed && task.unclearAt === (entity?.head.position ?? 0)) {
        // Its event may be on its way behind one whose caller has given up, and then a refusal would be untrue.
        await sleep(UNCLEAR_WAIT_MS);
      } else if (confirmed) {
        // Another replica may have moved the entity on, so any of these answers from the cache is only a guess.
        if (entity && repeated !== undefined) return { ...(await this.repeat(task, entity, repeated)), facts };
        if (decision?.outcome === 'refuse') throw new WakelineError(decision.code, decision.detail, decision);
        if (!state || !decision) throw notFound(kind.name, id);
        const { revision = 0, position = 0 } = entity?.head ?? {};
        return { state, revision, event: null, position, facts };
      }
    }
    if (this.storage.fault) throw this.storage.fault;
    const detail = `The log did not confirm the command in ${PATIENCE_MS / 1000} s`;
    throw new WakelineError('unavailable', `${detail}; send it again with the same Idempotency-Key`);
  }

  /** A decision may bring in text that its command did not have, and so outgrow an event. */
  private async fitted({ kind, id }: Request, change: Change): Promise<Change> {
    const data = await deflate(schemaOf(kind, change), change.data, (text) => this.blobs.keep(kind.name, id, text));
    return { ...change, data };
  }

  /** Stores all of them or none. If it does, each one's task has its outcome. */
  private async append(entity: Entity | undefined, first: Proposal, behind: Proposal[]): Promise<Appended> {
    const { kind, id } = first.task.request;
    const all = [first, ...behind];
    try {
      const bodies = all.map(({ body }) => body);
      const at = await this.write(logSubject(kind.name, id), bodies, entity?.head.position ?? 0);
      for (const [index, { task, change, event, body, revision, hash, state, facts, span }] of all.entries()) {
        span.setAttribute('wakeline.position', typeof at === 'number' ? at + index : at);
        if (at === 'unclear') task.unclearAt = entity?.head.position ?? 0;
        if (typeof at !== 'number') continue;
        const position = at + index;
        entity = advance(kind, entity, { change, event, head: { position, revision, hash } }, state);
        this.entities.appended(kind, id, entity, body.length);
        if (task.request.verb === 'expire' && event.data.trigger === 'lease_expired') this.expiredLeases.inc();
        task.outcome = { state, revision, event, position, facts };
      }
      return at;
    } catch (error) {
      failSpan(first.span, error);
      throw error;
    } finally {
      for (const { span } of all) span.end();
    }
  }

  /** The append that finds the store full frees the reserve, and is then decided again like one that lost a race. */
  private async write(...append: Parameters<Log['append']>): Promise<Appended> {
    try {
      return await this.log.append(...append);
    } catch (error) {
      if (!isError(error, 'store_full')) throw error;
      await this.storage.spendReserve();
      return 'conflict';
    }
  }

  private async repeat(task: Task, entity: Entity, position: number): Promise<Omit<Outcome, 'facts'>> {
    const { commandid, commandhash } = task;
    const entry = await this.log.at(position);
    const event = entry && parseEntry(entry)?.event;
    if (event?.commandid === commandid && event.commandhash === commandhash)
      return { state: entity.state, revision: event.revision, event, position };
    const detail = `The Idempotency-Key ${quote(commandid)} was used for a different command, at position ${position}`;
    throw new WakelineError('conflict', detail, { reason: 'idempotency_key_reused' });
  }
}

/** A deleted entity is there only for its erasure, and to refuse its id. It throws if the entity has another owner. */
function admits(request: Request, state: unknown): boolean {
  const { kind, verb, command } = request;
  if (state === undefined) return command.create !== undefined;
  if (kind.isDeleted?.(state)) return verb === 'expire' || command.create !== undefined;
  if (kind.ownerOf) request.checkOwner?.(kind.ownerOf(state));
  return true;
}

/** Whether an event may use the reserve of a full store. A deadline may have passed only because a report was refused. */
function isUrgent({ kind, verb, isErasing }: Request, change: Change): boolean {
  if (isErasing) return true;
  if (kind.tombstone && [kind.tombstone, 'erased'].includes(change.name)) return true;
  return verb !== 'expire' && kind.isUrgent?.(change) === true;
}

function expiry(kind: Kind, id: string, input: Expiry): Request {
  const decide: Command['decide'] = (state, _, now) => kind.expire?.(state, input, now) ?? unchanged;
  return { kind, id, verb: 'expire', command: { decide }, input, origin: SWEEPER };
}

/** For a `catch` around a command of lifecycle's own. What may pass by itself is thrown on, to be tried again. */
export function ifRefused(error: unknown): WakelineError {
  if (error instanceof WakelineError && !error.transient) return error;
  throw error;
}
