import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { SpanKind } from '@opentelemetry/api';
import {
  canonical,
  checkMessageSize,
  deflate,
  eventType,
  notFound,
  quote,
  unchanged,
  WakelineError,
} from '@wakeline/domain';
import type { CloudEvent, Command, Decision, Expiry, Kind } from '@wakeline/domain';
import { advance, Blobs, Log, logSubject, parseEntry, positionOf, sha256 } from '@wakeline/log';
import type { Appended, Entity } from '@wakeline/log';
import { activeTraceparent, Connection, Host, inSpan } from '@wakeline/service';
import type { Counter } from 'prom-client';
import { v7 as uuid } from 'uuid';
import { Entities } from './entities.js';
import { Facts } from './facts.js';
import { SWEEPER, type Origin } from './origin.js';
import { Turns } from './turns.js';

/** No append begins later than this after its command was sent, since by then the caller may have given up. */
const PATIENCE_MS = 6000;

export interface Request {
  kind: Kind;
  id: string;
  verb: string;
  command: Pick<Command, 'create' | 'decide' | 'adds' | 'reads'>;
  input: unknown;
  origin: Origin;
  facts?: unknown;
  /** Throws unless the caller may act on an entity of this owner. */
  checkOwner?(owner: string): void;
  /** How long it was held up on its way here. */
  delayMs?: number;
}

interface Outcome {
  state: unknown;
  revision: number;
  event: CloudEvent | null;
  position: number;
  facts: unknown;
}

/** What marks an event as the result of one command. */
interface Stamp {
  authid: string;
  commandid: string;
  commandhash: string;
}

/** The one loop that writes the log, for every kind: load, decide, append. */
@Injectable()
export class Executor {
  private readonly turns = new Turns();
  private readonly conflicts: Counter;
  private readonly expiredLeases: Counter;

  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Connection) private readonly connection: Connection,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Facts) private readonly facts: Facts,
    @Inject(Blobs) private readonly blobs: Blobs,
    @Inject(Host) host: Host,
  ) {
    this.conflicts = host.counter('append_conflicts', 'Appends that lost a race, and were decided again');
    this.expiredLeases = host.counter('leases_expired', 'Leases that ended because their holder fell silent');
  }

  async execute(request: Request): Promise<object> {
    const { kind, id, command } = request;
    const deadline = performance.now() + PATIENCE_MS - (request.delayMs ?? 0);
    const ahead = this.facts.ahead(command.reads?.(request.input), request.input);
    const { state, revision, event, position, facts } = await this.turns.take(logSubject(kind.name, id), async () => {
      await this.voidLease(request, deadline);
      return this.run(ahead ? { ...request, facts: await ahead } : request, deadline);
    });
    return {
      position,
      revision,
      event,
      entity: kind.summarize(state, Date.now()),
      ...command.adds?.of(state, event, facts, request.input),
    };
  }

  /** The sweeper's own command. */
  expire(kind: Kind, id: string, input: Expiry): Promise<object> {
    return this.execute(expiry(kind, id, input));
  }

  /** A lease that is older than the last restore is void. It ends, in an event, before anything else is decided. */
  private async voidLease({ kind, id }: Request, deadline: number): Promise<void> {
    const restore = await this.connection.gate.pass();
    if (!restore || !kind.expire) return;
    const entity = this.entities.cached(kind, id) ?? (await this.entities.load(kind, id));
    // Since this comes before any other event, an entity with a later event has no such lease.
    const lease = entity && entity.head.position < restore.position ? kind.watch(entity.state).lease : null;
    if (lease) await this.run(expiry(kind, id, { lease: lease.id, restore }), deadline);
  }

  private async run(request: Request, deadline: number): Promise<Outcome> {
    const { kind, id, verb, input, origin } = request;
    // A command with no id gets one too: that is how an unclear append is recognised afterwards.
    const commandid = origin.commandId ?? crypto.randomUUID();
    const stamp = { authid: origin.authid, commandid, commandhash: sha256(canonical([verb, input])) };
    // A heartbeat makes no event, so it would always have to be confirmed.
    const load = verb === 'heartbeat' ? 'recheck' : 'load';
    let entity = load === 'load' ? this.entities.cached(kind, id) : undefined;
    let confirmed = false;

    for (let lost = 0; performance.now() < deadline; confirmed = true) {
      if (confirmed || !entity) [entity, confirmed] = [await this.entities[load](kind, id), true];
      const repeated = entity && (confirmed || origin.commandId) ? positionOf(stamp, entity) : undefined;
      const state = entity?.state ?? kind.blank?.(id);
      const { decision, nowMs, facts } = await this.decide(request, state);

      if (repeated === undefined && decision?.outcome === 'emit') {
        // A conversation's decision may bring in text that its command did not have, and outgrow an event.
        const keep = (text: string): ReturnType<Blobs['keep']> => this.blobs.keep(kind.name, id, text);
        const change = kind.tombstone ? await deflate(decision.change, keep) : decision.change;
        // The load may have been slow, or this process frozen.
        if (performance.now() >= deadline) break;
        const { event, body, position } = await this.append(request, entity, () =>
          toEvent(request, stamp, { ...decision, change }, entity, nowMs),
        );
        if (typeof position === 'number') {
          const head = { position, revision: event.revision, hash: sha256(body) };
          const next = advance(kind, entity, { change, event, head });
          this.entities.appended(kind, id, next, body.length);
          if (verb === 'expire' && event.data.trigger === 'lease_expired') this.expiredLeases.inc();
          return { state: next.state, revision: event.revision, event, position, facts };
        }
        if (position === 'conflict') this.conflicts.inc();
        // Replicas that keep meeting on one entity fall out of step.
        if (++lost > 1) await sleep(Math.random() * Math.min(2 ** lost, 100));
      } else if (confirmed) {
        // Another replica may have moved the entity on, so any of these answers from the cache is only a guess.
        if (entity && repeated !== undefined) return { ...(await this.repeat(stamp, entity, repeated)), facts };
        if (decision?.outcome === 'refuse') throw new WakelineError(decision.code, decision.detail, decision);
        if (!state || !decision) throw notFound(kind.name, id);
        return {
          state,
          revision: entity?.head.revision ?? 0,
          event: null,
          position: entity?.head.position ?? 0,
          facts,
        };
      }
    }
    const detail = `The log did not confirm the command in ${PATIENCE_MS / 1000} s`;
    throw new WakelineError('unavailable', `${detail}; send it again with the same Idempotency-Key`);
  }

  /** With no decision, there is no such entity. A deleted one is there only for its erasure, and to refuse its id. */
  private async decide(
    request: Request,
    state: unknown,
  ): Promise<{ decision: Decision | undefined; nowMs: number; facts?: unknown }> {
    const { kind, id, verb, input, command, origin } = request;
    const deleted = state !== undefined && kind.isDeleted?.(state) === true;
    if (deleted && verb !== 'expire' && !command.create) return { decision: undefined, nowMs: 0 };
    if (state && !deleted && kind.ownerOf) request.checkOwner?.(kind.ownerOf(state));
    const names = (state ?? command.create) ? command.reads?.(input) : undefined;
    const facts = names
      ? await this.facts.read(names, state, input, request.facts as object | undefined)
      : request.facts;
    const context = {
      id,
      nowMs: Date.now(),
      via: origin.via,
      caller: origin.authid,
      role: origin.role,
      agent: origin.agent,
      facts,
    };
    const decision = state ? command.decide(state, input, context) : command.create?.(input, context);
    return { decision, nowMs: context.nowMs, facts };
  }

  /** The event names the append's span, so the trace goes on to whatever reads it from the log. */
  private append(
    { kind, id }: Request,
    entity: Entity | undefined,
    eventOf: () => CloudEvent,
  ): Promise<{ event: CloudEvent; body: Buffer; position: Appended }> {
    const subject = logSubject(kind.name, id);
    const attributes = { 'messaging.system': 'nats', 'messaging.destination.name': subject };
    return inSpan(`append ${kind.name}`, { kind: SpanKind.PRODUCER, attributes }, async (span) => {
      const event = eventOf();
      const body = Buffer.from(JSON.stringify(event));
      checkMessageSize('The event', body.length);
      const position = await this.log.append(subject, body, entity?.head.position ?? 0);
      span.setAttributes({ 'cloudevents.event_type': event.type, 'wakeline.position': position });
      return { event, body, position };
    });
  }

  private async repeat(
    { commandid, commandhash }: Stamp,
    entity: Entity,
    position: number,
  ): Promise<Omit<Outcome, 'facts'>> {
    const entry = await this.log.at(position);
    const event = entry && parseEntry(entry)?.event;
    if (event?.commandid === commandid && event.commandhash === commandhash)
      return { state: entity.state, revision: event.revision, event, position };
    const detail = `The Idempotency-Key ${quote(commandid)} was used for a different command, at position ${position}`;
    throw new WakelineError('conflict', detail, { reason: 'idempotency_key_reused' });
  }
}

function expiry(kind: Kind, id: string, input: Expiry): Request {
  const decide: Command['decide'] = (state, _, now) => kind.expire?.(state, input, now) ?? unchanged;
  return { kind, id, verb: 'expire', command: { decide }, input, origin: SWEEPER };
}

function toEvent(
  { kind, id, origin }: Request,
  stamp: Stamp,
  { change, cause }: Extract<Decision, { outcome: 'emit' }>,
  entity: Entity | undefined,
  nowMs: number,
): CloudEvent {
  const eventId = uuid();
  return {
    specversion: '1.0',
    id: eventId,
    source: `/${kind.plural}/${id}`,
    type: eventType(kind.name, change.name),
    time: new Date(nowMs).toISOString(),
    revision: (entity?.head.revision ?? 0) + 1,
    prevhash: entity?.head.hash,
    authtype: origin.authtype,
    ...stamp,
    tokenid: origin.tokenid,
    correlationid: origin.correlationId ?? cause?.correlationId ?? eventId,
    causationid: cause?.id ?? origin.causationId,
    traceparent: activeTraceparent() ?? origin.traceparent,
    data: change.data,
  };
}

/** For a `catch` around a command of lifecycle's own. What may pass by itself is thrown on, to be tried again. */
export function ifRefused(error: unknown): WakelineError {
  if (error instanceof WakelineError && !error.transient) return error;
  throw error;
}
