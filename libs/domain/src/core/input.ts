import type { z } from 'zod';
import { measureJson, type JsonSize } from './json-size.js';
import { LIMITS } from './limits.js';
import { messageOf, quote, WakelineError } from './problem.js';

const SHOWN_ISSUES = 5;
const JSON_TYPES: Record<string, string> = { record: 'object', int: 'integer' };
/** A command with no blobs must fit a message. One that is up to this large is parsed, to name the field at fault. */
const MAX_PARSED_BYTES = 4 * LIMITS.messageBytes;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/**
 * Reads a request's body. A byte order mark is dropped, and an empty body means `{}`. A body is measured first, and one
 * that is past a limit is not parsed.
 */
export function parseBody(bytes: Uint8Array, { allowsBlobs = true } = {}): unknown {
  const size = measureJson(bytes);
  checkJsonSize('The body', size, LIMITS);
  if (!allowsBlobs && size.minBytes > MAX_PARSED_BYTES) checkMessageSize('The request', bytes.length);
  let body: unknown;
  try {
    body = JSON.parse(utf8.decode(bytes).trim() || '{}');
  } catch (error) {
    const detail = `The body is not valid JSON in UTF-8: ${messageOf(error)}`;
    throw new WakelineError('validation', detail, { reason: 'malformed_json' });
  }
  checkKeys(body);
  return body;
}

function checkJsonSize(what: string, size: JsonSize, most: { nesting: number; jsonValues: number }): void {
  if (size.depth > most.nesting)
    throw new WakelineError('validation', `${what}'s nesting must be at most ${most.nesting} levels deep`);
  if (size.values > most.jsonValues) {
    const limit = `${what} must have at most ${most.jsonValues.toLocaleString('en')} values in its lists and objects`;
    throw new WakelineError('too_large', `${limit}, and has ${size.values.toLocaleString('en')}`);
  }
}

/** Schemas would drop the key `__proto__` without a word. */
function checkKeys(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  if (Object.hasOwn(value, '__proto__')) throw new WakelineError('validation', 'The key "__proto__" is reserved');
  for (const child of Object.values(value)) checkKeys(child);
}

export function checkMessageSize(what: string, bytes: number): void {
  if (bytes <= LIMITS.messageBytes) return;
  throw new WakelineError('too_large', `${what} is ${bytes} bytes; the limit is ${LIMITS.messageBytes / 1024} KiB`);
}

/** Returns the parsed value, or throws a `validation` error that names each bad field. */
export function validate<S extends z.ZodType>(schema: S, value: unknown, name?: string): z.output<S> {
  const result = schema.safeParse(value, { error: phrase });
  if (result.success) return result.data;
  const { issues } = result.error;
  const lines = issues.slice(0, SHOWN_ISSUES).map(({ path, message }) => {
    const field = [...(name ? [name] : []), ...path.map((key) => String(key).slice(0, 64))].join('.');
    return `${field || 'The request'} ${message}`;
  });
  if (issues.length > SHOWN_ISSUES) lines.push(`and ${issues.length - SHOWN_ISSUES} more`);
  throw new WakelineError('validation', lines.join('; '));
}

/** Says what is wrong with a field, as the rest of a sentence that begins with its name. */
export function phrase(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type': {
      const type = JSON_TYPES[issue.expected] ?? issue.expected;
      return `must be ${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`;
    }
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'invalid_key':
      return `is a key that ${issue.issues[0]?.message ?? 'is not allowed'}`;
    case 'too_small':
      return `must be at least ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}`;
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape).join(', ') || 'none';
      return `has the unknown field ${issue.keys.slice(0, SHOWN_ISSUES).map(quote).join(', ')} (known: ${known})`;
    }
    default:
      return undefined;
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => nestsDeeperThan(part, levels - 1));
}

/** JSON with sorted keys: the same text for the same value, however it was written. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
}
