import type { CloudEvent, Kind } from '@wakeline/domain';
import type { Head, Link } from '../entry.js';

const REMEMBERED_COMMANDS = 64;

/** One entity's history, folded. */
export interface Entity {
  state: unknown;
  head: Head;
  /** The commands that made its last events, oldest first: each one's key, and then its event's position. */
  recent: number[];
}

/**
 * 53 bits of a quick hash. A match is always checked against the event itself.
 * A command id belongs to its caller: two callers who pick the same one don't meet.
 */
function commandKey({ authid, commandid }: Pick<CloudEvent, 'authid' | 'commandid'>): number {
  const text = `${authid}\n${commandid}`;
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    high = Math.imul(high ^ unit, 0x01000193);
    low = Math.imul(((low << 13) | (low >>> 19)) ^ unit, 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The position of the last event that a recent command made. */
export function positionOf(command: Pick<CloudEvent, 'authid' | 'commandid'>, { recent }: Entity): number | undefined {
  const at = recent.lastIndexOf(commandKey(command));
  return at % 2 === 0 ? recent[at + 1] : undefined;
}

export function advance(
  kind: Kind,
  entity: Entity | undefined,
  next: Pick<Link, 'change' | 'event' | 'head'>,
  state = kind.fold(entity?.state, next.change, next.event),
): Entity {
  // The events behind a tombstone are going, so no repeat can be answered with one.
  const recent =
    (next.change.name === kind.erasure?.tombstone ? [] : entity?.recent.slice(2 - 2 * REMEMBERED_COMMANDS)) ?? [];
  recent.push(commandKey(next.event), next.head.position);
  return { state, head: next.head, recent };
}
