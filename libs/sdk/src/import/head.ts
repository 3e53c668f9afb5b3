import {
  cutText,
  isObject,
  canonical,
  CONVERSATION_LIMITS as MOST,
  LargeNumber,
  LIMITS,
  Mode,
  quote,
} from '@wakeline/domain';
import { invalid, type Fields } from './fields.js';
import { extraOf } from './message.js';
import { readTime } from './time.js';

/** All of a record but its id and its messages, as the import command takes it. */
export interface Head {
  title: string | undefined;
  mode: Mode;
  tags: string[];
  archived: boolean;
  participatingAgents: string[];
  originalId: string | undefined;
  createdAt: string | undefined;
  updatedAt: string | undefined;
  extra: string | undefined;
}

/** A value that had to be changed to fit goes whole in `extra`, in its own place, beside the fields we don't know. */
export function readHead(record: Fields, unusableId: string | number | undefined): Head {
  const { id: _, messages: __, version, title, timestamp, lastUpdated, metadata: given, ...rest } = record;
  if (![undefined, null, 1, 2, '1', '2'].includes(version as string))
    invalid(
      `version is ${quote(typeof version === 'string' ? version : canonical(version))}; only 1 and 2 can be read`,
    );
  if (!isObject(given ?? {})) invalid('metadata must be an object');
  if (typeof title === 'object' && title !== null && !(title instanceof LargeNumber)) invalid('title must be a string');

  const metadata: Fields = { ...(given as Fields), ...(unusableId !== undefined && { originalId: unusableId }) };
  const fit = <T>(field: string, fitted: (value: unknown) => T): T => {
    const value = fitted(metadata[field]);
    if (canonical(metadata[field] ?? value) === canonical(value)) delete metadata[field];
    return value;
  };
  const used = {
    title: name(title, LIMITS.nameChars),
    mode: fit('agentMode', (mode) => Mode.safeParse(name(mode, LIMITS.nameChars)?.toLowerCase()).data ?? 'chat'),
    tags: fit('tags', (tags) => names(tags, MOST.tags, MOST.tagChars)),
    archived: fit('archived', (archived) => archived === true || archived === 'true' || archived === 1),
    participatingAgents: fit('participatingAgents', (ids) => names(ids, MOST.participatingAgents, LIMITS.nameChars)),
    originalId: name(metadata.originalId, LIMITS.textChars),
  };
  const [createdAt, updatedAt] = [readTime('timestamp', timestamp), readTime('lastUpdated', lastUpdated)];
  const extra = extraOf({
    ...rest,
    title: typeof title === 'string' && title !== used.title ? title : undefined,
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
  });
  return { ...used, createdAt: createdAt ?? updatedAt, updatedAt, extra };
}

function name(value: unknown, mostChars: number): string | undefined {
  if (value instanceof LargeNumber) return name(value.digits, mostChars);
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') return undefined;
  const text = String(value);
  return /\S/.test(text) ? cutText(text.length > mostChars ? text.trimStart() : text, 0, mostChars) : undefined;
}

function names(values: unknown, most: number, mostChars: number): string[] {
  return [...new Set([values].flat().flatMap((value) => name(value, mostChars) ?? []))].slice(0, most);
}
