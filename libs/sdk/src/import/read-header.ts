import {
  canonicalJson,
  CONVERSATION_LIMITS,
  sliceText,
  isObject,
  LargeNumber,
  LIMITS,
  ConversationMode,
  quote,
} from '@wakeline/domain';
import { throwInvalid } from './errors.js';
import type { JsonObject } from './json-object.js';
import { serializeExtra } from './read-message.js';
import { readTime } from './read-time.js';

const READABLE_VERSIONS: unknown[] = [undefined, null, 1, 2, '1', '2'];

/** All of an imported conversation but its id and its messages, as the `import` command takes it. */
export interface RecordHeader {
  title: string | undefined;
  mode: ConversationMode;
  tags: string[];
  archived: boolean;
  participatingAgents: string[];
  /** The record's id in the file, if Wakeline had to give the conversation another id. */
  originalId: string | undefined;
  createdAt: string | undefined;
  updatedAt: string | undefined;
  /** JSON text with all that Wakeline does not use, so that an export can give it back. */
  extra: string | undefined;
}

/**
 * Reads the fields of an imported record other than its id and its messages. Nothing is lost: the fields that Wakeline
 * doesn't know go into `extra`, and so does the original of any value that had to be changed to fit a limit.
 *
 * `replacedId` is the record's id in the file, if the conversation can't have that id.
 */
export function readHeader(record: JsonObject, replacedId: string | number | undefined): RecordHeader {
  const { id: _id, messages: _messages, version, title, timestamp, lastUpdated, metadata, ...unknownFields } = record;
  checkFieldTypes(version, metadata, title);

  const unusedMetadata: JsonObject = { ...(metadata as JsonObject) };
  if (replacedId !== undefined) unusedMetadata.originalId = replacedId;
  const usedFields = {
    title: toName(title, LIMITS.nameChars),
    mode: takeField(unusedMetadata, 'agentMode', toMode),
    tags: takeField(unusedMetadata, 'tags', toTags),
    archived: takeField(unusedMetadata, 'archived', toBoolean),
    participatingAgents: takeField(unusedMetadata, 'participatingAgents', toAgentNames),
    originalId: toName(unusedMetadata.originalId, LIMITS.textChars),
  };
  const createdAt = readTime('timestamp', timestamp);
  const updatedAt = readTime('lastUpdated', lastUpdated);

  const extra = serializeExtra({
    ...unknownFields,
    title: typeof title === 'string' && title !== usedFields.title ? title : undefined,
    metadata: Object.keys(unusedMetadata).length > 0 ? unusedMetadata : undefined,
  });
  return { ...usedFields, createdAt: createdAt ?? updatedAt, updatedAt, extra };
}

function checkFieldTypes(version: unknown, metadata: unknown, title: unknown): void {
  if (!READABLE_VERSIONS.includes(version)) {
    const versionText = typeof version === 'string' ? version : canonicalJson(version);
    throwInvalid(`version is ${quote(versionText)}; only 1 and 2 can be read`);
  }
  if (!isObject(metadata ?? {})) throwInvalid('metadata must be an object');

  // A `LargeNumber` is a JSON number that is too large for a float, and so counts as a scalar.
  const isListOrObject = typeof title === 'object' && title !== null && !(title instanceof LargeNumber);
  if (isListOrObject) throwInvalid('title must be a string');
}

/** Returns a field's converted value. It removes the field, unless the conversion has changed the value. */
function takeField<T>(fields: JsonObject, name: string, convert: (value: unknown) => T): T {
  const converted = convert(fields[name]);
  const isUnchanged = canonicalJson(fields[name] ?? converted) === canonicalJson(converted);
  if (isUnchanged) delete fields[name];
  return converted;
}

function toMode(value: unknown): ConversationMode {
  const name = toName(value, LIMITS.nameChars)?.toLowerCase();
  return ConversationMode.safeParse(name).data ?? 'chat';
}

function toTags(value: unknown): string[] {
  return toDistinctNames(value, CONVERSATION_LIMITS.tags, CONVERSATION_LIMITS.tagChars);
}

function toAgentNames(value: unknown): string[] {
  return toDistinctNames(value, CONVERSATION_LIMITS.participatingAgents, LIMITS.nameChars);
}

function toBoolean(value: unknown): boolean {
  return value === true || value === 'true' || value === 1;
}

function toDistinctNames(valueOrList: unknown, maxCount: number, maxChars: number): string[] {
  const names = [valueOrList].flat().flatMap((value) => toName(value, maxChars) ?? []);
  return [...new Set(names)].slice(0, maxCount);
}

/** A scalar as a text of at most `maxChars`. It is undefined for a blank text, and for anything that is no scalar. */
function toName(value: unknown, maxChars: number): string | undefined {
  if (value instanceof LargeNumber) return toName(value.digits, maxChars);
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') return undefined;

  const text = String(value);
  if (!/\S/.test(text)) return undefined;
  // A long text loses its leading spaces first, or the part that is kept might be blank.
  return sliceText(text.length > maxChars ? text.trimStart() : text, 0, maxChars);
}
