import { randomUUID } from 'node:crypto';
import { context, SpanKind, type Context, type Span } from '@opentelemetry/api';
import { canonical, checkMessageSize, eventType, validate } from '@wakeline/domain';
import type { Change, CloudEvent, Command, Decision, Kind } from '@wakeline/domain';
import { logSubject, sha256, type Head } from '@wakeline/log';
import { startSpan, traceparentIn } from '@wakeline/service';
import type { Origin } from './origin.js';

/** No append begins later than this after its command was sent, since by then the caller may have given up. */
export const PATIENCE_MS = 6000;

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
  /** It is a step of an erasure, and so may use the reserve of a full store. */
  isErasing?: boolean;
  /** How long it was held up on its way here. */
  delayMs?: number;
}

export interface Outcome {
  state: unknown;
  revision: number;
  event: CloudEvent | null;
  position: number;
  facts: unknown;
}

/** An event that is ready to be appended, and its entity's state after it. */
export interface Proposal extends Omit<Head, 'position'> {
  task: Task;
  change: Change;
  event: CloudEvent;
  body: Buffer;
  state: unknown;
  facts: unknown;
  /** The event names it, so the trace goes on to whatever reads the event from the log. */
  span: Span;
}

/** One command, from its arrival to its outcome. */
export class Task {
  /** Set once its event is in the log, which may be before its own turn. */
  outcome: Outcome | undefined;
  /** The entity's position at an append of its event that had no answer. While the entity is there, it may yet be stored. */
  unclearAt: number | undefined;
  /** A command with no id gets one too: that is how an unclear append is recognised afterwards. */
  readonly commandid: string;
  readonly authid: string;
  private readonly deadline: number;
  private readonly trace: Context = context.active();

  constructor(
    readonly request: Request,
    /** The facts that were read while it waited. */
    readonly ahead?: Promise<object>,
  ) {
    this.commandid = request.origin.commandId ?? randomUUID();
    this.authid = request.origin.authid;
    this.deadline = performance.now() + PATIENCE_MS - (request.delayMs ?? 0);
  }

  get late(): boolean {
    return performance.now() >= this.deadline;
  }

  get commandhash(): string {
    return sha256(canonical([this.request.verb, this.request.input]));
  }

  /** With no decision, there is no such entity. */
  decide(state: unknown, facts: unknown, nowMs: number): Decision | undefined {
    const { id, input, command, origin } = this.request;
    const now = { id, nowMs, via: origin.via, caller: origin.authid, role: origin.role, agent: origin.agent, facts };
    return state ? command.decide(state, input, now) : command.create?.(input, now);
  }

  propose(
    { change, cause }: Extract<Decision, { outcome: 'emit' }>,
    before: Pick<Proposal, 'state' | 'revision' | 'hash'> | undefined,
    facts: unknown,
    nowMs: number,
  ): Proposal {
    const { kind, id, origin } = this.request;
    // An event that its own schema refuses would quarantine its entity for every reader.
    validate(schemaOf(kind, change), change.data, `The event ${change.name}`);
    const [eventId, type, revision] = [uuidAt(nowMs), eventType(kind.name, change.name), (before?.revision ?? 0) + 1];
    const attributes = {
      'messaging.system': 'nats',
      'messaging.destination.name': logSubject(kind.name, id),
      'cloudevents.event_type': type,
    };
    const span = startSpan(`append ${kind.name}`, { kind: SpanKind.PRODUCER, attributes }, this.trace);
    const event: CloudEvent = {
      specversion: '1.0',
      id: eventId,
      source: `/${kind.plural}/${id}`,
      type,
      time: new Date(nowMs).toISOString(),
      revision,
      prevhash: before?.hash,
      authtype: origin.authtype,
      authid: origin.authid,
      commandid: this.commandid,
      commandhash: this.commandhash,
      tokenid: origin.tokenid,
      correlationid: origin.correlationId ?? cause?.correlationId ?? eventId,
      causationid: cause?.id ?? origin.causationId,
      traceparent: traceparentIn(span) ?? origin.traceparent,
      data: change.data,
    };
    const body = Buffer.from(JSON.stringify(event));
    checkMessageSize('The event', body.length);
    const state = kind.fold(before?.state, change, event);
    return { task: this, change, event, body, revision, hash: sha256(body), state, facts, span };
  }
}

export function schemaOf(kind: Kind, { name }: Change): Kind['events'][string] {
  const schema = kind.events[name];
  if (!schema) throw new Error(`The kind ${kind.name} has no event ${name}`);
  return schema;
}

/** Version 7. Node draws the random bits of its own version 4 in bulk, and the `uuid` package makes a system call for each. */
function uuidAt(nowMs: number): string {
  const time = nowMs.toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
