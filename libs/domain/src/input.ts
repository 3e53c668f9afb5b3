import type { z } from 'zod';
import { LIMITS } from './limits.js';
import { messageOf, quote, WakelineError } from './problem.js';

const SHOWN_ISSUES = 5;
const JSON_TYPES: Record<string, string> = { record: 'object', int: 'integer' };
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads a request's body. A byte order mark is dropped, and an empty body means `{}`. */
export function parseBody(bytes: Uint8Array): unknown {
  let body: unknown;
  try {
    body = JSON.parse(utf8.decode(bytes).trim() || '{}');
  } catch (error) {
    const detail = `The body is not valid JSON in UTF-8: ${messageOf(error)}`;
    throw new WakelineError('validation', detail, { reason: 'malformed_json' });
  }
  checkStructure(body, 1);
  return body;
}

function checkStructure(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > LIMITS.nesting) {
    throw new WakelineError('validation', `The body's nesting must be at most ${LIMITS.nesting} levels deep`);
  }
  // Schemas would drop this key without a word.
  if (Object.hasOwn(value, '__proto__')) throw new WakelineError('validation', 'The key "__proto__" is reserved');
  for (const child of Object.values(value)) checkStructure(child, depth + 1);
}

export function checkMessageSize(what: string, bytes: number): void {
  if (bytes <= LIMITS.messageBytes) return;
  throw new WakelineError('too_large', `${what} is ${bytes} bytes; the limit is ${LIMITS.messageBytes / 1024} KiB`);
}

/** Returns the parsed value, or throws a `validation` error that names each bad field. */
export function validate<S extends z.ZodType>(schema: S, value: unknown, name?: string): z.output<S> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  // Wording is chosen in a second pass, so that good input pays nothing for it.
  const { issues } = schema.safeParse(value, { error: phrase }).error ?? result.error;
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
