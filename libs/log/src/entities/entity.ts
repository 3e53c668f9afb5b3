import type { CloudEvent, Kind } from '@wakeline/domain';
import type { Head, Link } from '../entry.js';

/** A duplicate command is recognised only if its first event is among this many last events of the entity. */
const MAX_RECENT_EVENTS = 64;

/** One entity's history, folded. Lifecycle decides commands on this, and a snapshot stores it as JSON. */
export interface Entity {
  state: unknown;
  head: Head;
  /**
   * Two numbers for each of the entity's last events, oldest first: the key of the command that caused the event, and
   * then the event's position. They are used to recognise a duplicate command.
   */
  recent: number[];
}

type CommandIdentity = Pick<CloudEvent, 'authid' | 'commandid'>;

/** The entity after one more event. A caller that has already folded the event passes the new `state`. */
export function advance(
  kind: Kind,
  entity: Entity | undefined,
  next: Pick<Link, 'change' | 'event' | 'head'>,
  state = kind.fold(entity?.state, next.change, next.event),
): Entity {
  // The events before a tombstone will be erased, so they can no longer answer a duplicate command.
  const isTombstone = next.change.name === kind.erasure?.tombstone;
  const recent = entity && !isTombstone ? entity.recent.slice(-2 * (MAX_RECENT_EVENTS - 1)) : [];
  recent.push(commandKeyOf(next.event), next.head.position);
  return { state, head: next.head, recent };
}

/** The position of the last event that a command caused, if that is one of the entity's recent events. */
export function positionOf(command: CommandIdentity, { recent }: Entity): number | undefined {
  const index = recent.lastIndexOf(commandKeyOf(command));
  // Keys are at the even indexes. A match at an odd index is only a position that happens to equal the key.
  return index % 2 === 0 ? recent[index + 1] : undefined;
}

/**
 * A fast 53-bit hash of a command's identity, with constants from FNV-1a and MurmurHash3. Collisions are harmless,
 * because a match is always checked against the event itself.
 * The caller's id is part of the key, so two callers who pick the same command id are not taken for duplicates.
 */
function commandKeyOf({ authid, commandid }: CommandIdentity): number {
  const text = `${authid}\n${commandid}`;
  let high = 0x811c9dc5;
  let low = 0x9e3779b9;
  for (let index = 0; index < text.length; index++) {
    const codeUnit = text.charCodeAt(index);
    high = Math.imul(high ^ codeUnit, 0x01000193);
    low = Math.imul(((low << 13) | (low >>> 19)) ^ codeUnit, 0x85ebca6b);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
