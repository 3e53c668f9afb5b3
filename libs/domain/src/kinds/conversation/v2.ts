// Converts a conversation to V2 JSON, the format of the records that Wakeline imports and exports. An import keeps, as
// JSON text in `extra`, each field that Wakeline has no place for or had to alter. An export gives those fields back.
import { canonical, isObject, type Inflated } from '../../core/index.js';
import { parseExact } from '../../protocol/exact-json.js';
import type { ConversationData } from './events.js';
import type { Message } from './messages.js';
import type { ConversationSummary } from './summary.js';
import { UNTITLED } from './title.js';

type JsonFields = Record<string, unknown>;

/** The data of a conversation's first event, with its blobs read. */
export type CreatedEventData = Inflated<ConversationData<'created'>>;

/** A V2 record without its messages. */
export interface V2Header extends JsonFields {
  version: 2;
  id: string;
  title: string;
  timestamp: number;
  lastUpdated: number;
  metadata: JsonFields;
}

/**
 * An import may have altered a value to fit Wakeline's limits, as with a title that was too long. The export has the
 * record's original value, unless the value has been changed since the import.
 */
export function toV2Header(summary: ConversationSummary, created: CreatedEventData | undefined): V2Header {
  const { title: originalTitle, metadata, messages, ...otherFields } = parseExtraFields(created?.origin?.extra);
  const originalMetadata = isObject(metadata) ? metadata : {};
  const isTitleUnchanged = (created?.title ?? UNTITLED) === summary.title;

  const knownFields = {
    version: 2 as const,
    id: summary.id,
    title: typeof originalTitle === 'string' && isTitleUnchanged ? originalTitle : summary.title,
    timestamp: Date.parse(summary.createdAt),
    lastUpdated: Date.parse(summary.updatedAt),
    metadata: toV2Metadata(summary, created, originalMetadata),
  };
  return mergeFields(knownFields, otherFields);
}

function toV2Metadata(
  summary: ConversationSummary,
  created: CreatedEventData | undefined,
  original: JsonFields,
): JsonFields {
  const importedAgents = created?.origin?.participatingAgents ?? [];
  const originalAgents = original.participatingAgents ?? importedAgents;
  const newAgents = summary.participatingAgents.filter((agent) => !importedAgents.includes(agent));

  const knownFields = {
    agentMode: original.agentMode ?? summary.mode,
    participatingAgents: newAgents.length > 0 ? [originalAgents, newAgents].flat() : originalAgents,
    tags: originalUnlessChanged(original.tags, created?.tags, summary.tags),
    archived: originalUnlessChanged(original.archived, created?.origin?.archived, summary.archived),
    originalId: original.originalId === undefined ? summary.imported?.originalId : original.originalId,
  };
  return mergeFields(knownFields, original);
}

function originalUnlessChanged(originalValue: unknown, importedValue: unknown, currentValue: unknown): unknown {
  const isChanged = canonical(importedValue) !== canonical(currentValue);
  return isChanged ? currentValue : (originalValue ?? currentValue);
}

/** A message as V2 JSON has it. An imported message gets its original role and its other original fields back. */
export function v2Message(message: Message): JsonFields {
  const { index, role, text, images, extra, at, ...wakelineFields } = message;
  const original = parseExtraFields(extra);
  const knownFields = { role: original.role ?? role, text, ...(images && { images }) };
  const otherFields = { ...(at && { timestamp: Date.parse(at) }), ...wakelineFields, ...original };
  return mergeFields(knownFields, otherFields);
}

/** Any caller of the command `import` can set `extra`, so it may not hold an object, or may not be JSON at all. */
function parseExtraFields(extra: string | undefined): JsonFields {
  if (extra === undefined) return {};
  try {
    const value: unknown = parseExact(extra);
    return isObject(value) ? value : { extra: value };
  } catch {
    return { extra };
  }
}

/** The first spread puts the known fields first in the JSON, and the last spread makes their values win. */
function mergeFields<Known extends JsonFields>(knownFields: Known, otherFields: JsonFields): Known {
  return { ...knownFields, ...otherFields, ...knownFields };
}
