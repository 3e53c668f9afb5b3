import type { z } from 'zod';
import { canonical, isObject, type Inflated } from '../../core/index.js';
import { parseExact } from '../../protocol/exact-json.js';
import type { events } from './events.js';
import type { Message } from './messages.js';
import type { ConversationSummary } from './summary.js';
import { UNTITLED } from './title.js';

type Fields = Record<string, unknown>;
export type Creation = Inflated<z.output<typeof events.created>>;

/** A V2 record without its messages. */
export interface V2Head extends Fields {
  version: 2;
  id: string;
  title: string;
  timestamp: number;
  lastUpdated: number;
  metadata: Fields;
}

/** Any caller of the import command can set `extra`, so it may not be an object, or JSON at all. */
function fieldsIn(extra: string | undefined): Fields {
  if (extra === undefined) return {};
  try {
    const value: unknown = parseExact(extra);
    return isObject(value) ? value : { extra: value };
  } catch {
    return { extra };
  }
}

/** An imported value that was cut to fit is given whole, for as long as what it was cut to stands. */
export function v2Head(summary: ConversationSummary, creation: Creation | undefined): V2Head {
  const { id, mode, tags, archived, participatingAgents: agents, imported } = summary;
  const { title, metadata, messages: _, ...unknown } = fieldsIn(creation?.origin?.extra);
  const kept = isObject(metadata) ? metadata : {};
  const whole = (field: string, then: unknown, now: unknown): unknown =>
    canonical(then) === canonical(now) ? (kept[field] ?? now) : now;
  const before = creation?.origin?.participatingAgents ?? [];
  const joined = agents.filter((agent) => !before.includes(agent));
  const named = kept.participatingAgents ?? before;
  const ours = {
    agentMode: kept.agentMode ?? mode,
    participatingAgents: joined.length > 0 ? [named, joined].flat() : named,
    tags: whole('tags', creation?.tags, tags),
    archived: whole('archived', creation?.origin?.archived, archived),
    originalId: kept.originalId === undefined ? imported?.originalId : kept.originalId,
  };
  const known = {
    version: 2 as const,
    id,
    title: typeof title === 'string' && (creation?.title ?? UNTITLED) === summary.title ? title : summary.title,
    timestamp: Date.parse(summary.createdAt),
    lastUpdated: Date.parse(summary.updatedAt),
    metadata: ordered(ours, kept),
  };
  return ordered(known, unknown);
}

export function v2Message({ index: _, role, text, images, extra, at, ...native }: Message): Fields {
  const kept = fieldsIn(extra);
  const known = { role: kept.role ?? role, text, ...(images && { images }) };
  return ordered(known, { ...(at && { timestamp: Date.parse(at) }), ...native, ...kept });
}

/** The known fields come first, and win. */
function ordered<Known extends Fields>(known: Known, others: Fields): Known {
  return { ...known, ...others, ...known };
}
