import assert from 'node:assert/strict';
import { checkMessageSize, extractBlobs, ERASED_EVENT, eventType, isDeleted, validate } from '@wakeline/domain';
import type { BlobRef, Change, CloudEvent, Emission, Kind } from '@wakeline/domain';
import { logSubject, sha256, type Entity } from '@wakeline/log';
import type { AppendSpan, Telemetry } from '../environment.js';
import type { Decided, PendingCommand } from './pending-command.js';

/**
 * An entity recognises a duplicate command by its last 64 events. This limit leaves room among them for the events of
 * other replicas.
 */
export const MAX_EVENTS_PER_APPEND = 16;

/** The end of an entity's chain of events, stored or proposed. */
export interface ChainEnd {
  state: unknown;
  revision: number;
  hash: string;
}

/** An event that is ready to be appended, and the entity's state after it. */
export interface ProposedEvent extends ChainEnd {
  change: Change;
  event: CloudEvent;
  body: Buffer;
}

/** The events that one command would add, ready to be appended. */
export interface Proposal {
  pending: PendingCommand;
  decided: Decided;
  events: ProposedEvent[];
  last: ProposedEvent;
  span: AppendSpan;
}

export function chainEndOf(entity: Entity | undefined): ChainEnd | undefined {
  return entity && { state: entity.state, revision: entity.head.revision, hash: entity.head.hash };
}

/**
 * Moves each text that is too long for an event into a blob. A decision may bring in text that its command did not
 * have.
 */
export async function moveTextsToBlobs(
  kind: Kind,
  emission: Emission,
  storeBlob: (text: string) => Promise<BlobRef>,
): Promise<Emission> {
  const shrink = async (change: Change): Promise<Change> => ({
    name: change.name,
    data: await extractBlobs(schemaOf(kind, change), change.data, storeBlob),
  });
  const [first, ...rest] = emission.changes;
  const changes: [Change, ...Change[]] = [await shrink(first)];
  for (const change of rest) changes.push(await shrink(change));
  return { ...emission, changes };
}

/** Turns a decision into complete CloudEvents that continue the hash chain from `before`. Nothing is stored yet. */
export function propose(
  pending: PendingCommand,
  decided: Decided<Emission>,
  before: ChainEnd | undefined,
  telemetry: Telemetry,
): Proposal {
  const { kind, id, origin } = pending.request;
  const { decision, nowMs } = decided;
  const { changes, cause } = decision;
  assert(changes.length <= MAX_EVENTS_PER_APPEND, `A decision may give at most ${MAX_EVENTS_PER_APPEND} events`);

  const traced = { kind: kind.name, subject: logSubject(kind.name, id), type: eventType(kind.name, changes[0].name) };
  const span = telemetry.startAppendSpan(traced, pending.trace);
  const events: ProposedEvent[] = [];
  for (const change of changes) {
    const previous = events.at(-1) ?? before;
    assertMayFollow(kind, change, previous);
    const eventId = uuidAt(nowMs);
    const event: CloudEvent = {
      specversion: '1.0',
      id: eventId,
      source: `/${kind.plural}/${id}`,
      type: eventType(kind.name, change.name),
      time: new Date(nowMs).toISOString(),
      revision: (previous?.revision ?? 0) + 1,
      prevhash: previous?.hash,
      authtype: origin.authtype,
      authid: origin.authid,
      commandid: pending.commandid,
      commandhash: pending.commandhash,
      tokenid: origin.tokenid,
      // `cause` is an earlier event that the decision follows from. With no such event, and no id from the caller, a
      // command's first event begins a new correlation.
      correlationid: origin.correlationId ?? cause?.correlationId ?? events[0]?.event.id ?? eventId,
      causationid: cause?.id ?? origin.causationId,
      traceparent: span.traceparent ?? origin.traceparent,
      data: change.data,
    };
    const body = Buffer.from(JSON.stringify(event));
    checkMessageSize('The event', body.length);
    const state = kind.fold(previous?.state, change, event);
    events.push({ change, event, body, state, revision: event.revision, hash: sha256(body) });
  }
  const last = events.at(-1);
  assert(last, 'A decision to emit has at least one event');
  return { pending, decided, events, last, span };
}

/** A stored event never changes, so an event that readers would refuse would quarantine its entity for good. */
function assertMayFollow(kind: Kind, change: Change, previous: ChainEnd | undefined): void {
  validate(schemaOf(kind, change), change.data, `The event ${change.name}`);
  if (kind.openingEvent) {
    const isFirst = previous === undefined;
    assert(
      isFirst === (change.name === kind.openingEvent),
      'The opening event comes first in a history, and only there',
    );
  }
  if (previous && isDeleted(kind, previous.state)) {
    assert(change.name === ERASED_EVENT, 'Only `erased` follows a tombstone');
  }
}

function schemaOf(kind: Kind, { name }: Change): Kind['events'][string] {
  const schema = kind.events[name];
  if (!schema) throw new Error(`The kind ${kind.name} has no event ${name}`);
  return schema;
}

/**
 * A UUID of version 7, built from Node's version 4. Node draws its random bits in bulk, while the `uuid` package makes
 * a system call for each id.
 */
function uuidAt(nowMs: number): string {
  const time = nowMs.toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`;
}
