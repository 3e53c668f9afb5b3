// Parses the body of a request, enforces the limits on its size, and validates it against a schema.
import type { z } from 'zod';
import { measureJson, type JsonSize } from './json-size.js';
import { LIMITS } from './limits.js';
import { messageOf, quote, WakelineError } from './problem.js';

const MAX_SHOWN_ISSUES = 5;
const MAX_SHOWN_KEY_CHARS = 64;

/**
 * A command that can't have blobs must fit a message. A larger body is still parsed up to this size,
 * so that validation can name the field that is too long.
 */
const MAX_PARSED_BYTES = 4 * LIMITS.messageBytes;

/** JSON's names for the types that zod names differently. */
const JSON_TYPE_NAMES: Record<string, string> = { record: 'object', int: 'integer' };

const strictUtf8Decoder = new TextDecoder('utf-8', { fatal: true });

/**
 * Parses a request's body as JSON. A byte order mark is dropped, and an empty body means `{}`.
 * The body is measured first, so that a body that exceeds a limit is refused without being parsed.
 */
export function parseBody(bytes: Uint8Array, { allowsBlobs = true } = {}): unknown {
  const size = measureJson(bytes);
  checkBodySize(size);
  if (!allowsBlobs && size.minBytes > MAX_PARSED_BYTES) checkMessageSize('The request', bytes.length);

  let body: unknown;
  try {
    body = JSON.parse(strictUtf8Decoder.decode(bytes).trim() || '{}');
  } catch (error) {
    const detail = `The body is not valid JSON in UTF-8: ${messageOf(error)}`;
    throw new WakelineError('validation', detail, { reason: 'malformed_json' });
  }

  checkNoProtoKey(body);
  return body;
}

function checkBodySize({ depth, values }: JsonSize): void {
  if (depth > LIMITS.nesting) {
    throw new WakelineError('validation', `The body's nesting must be at most ${LIMITS.nesting} levels deep`);
  }
  if (values > LIMITS.jsonValues) {
    const rule = `The body must have at most ${LIMITS.jsonValues.toLocaleString('en')} values in its lists and objects`;
    throw new WakelineError('too_large', `${rule}, and has ${values.toLocaleString('en')}`);
  }
}

/** Refuses the key `__proto__` at any depth, because a schema would drop that key silently. */
function checkNoProtoKey(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  if (Object.hasOwn(value, '__proto__')) throw new WakelineError('validation', 'The key "__proto__" is reserved');
  for (const child of Object.values(value)) checkNoProtoKey(child);
}

/** Throws `too_large` if this many bytes don't fit a NATS message. `what` begins the error's message. */
export function checkMessageSize(what: string, bytes: number): void {
  if (bytes <= LIMITS.messageBytes) return;
  throw new WakelineError('too_large', `${what} is ${bytes} bytes; the limit is ${LIMITS.messageBytes / 1024} KiB`);
}

/** Returns the parsed value, or throws a `validation` error that names each bad field by its path under `rootName`. */
export function validate<S extends z.ZodType>(schema: S, value: unknown, rootName?: string): z.output<S> {
  const result = schema.safeParse(value, { error: phrase });
  if (result.success) return result.data;

  const { issues } = result.error;
  const sentences = issues
    .slice(0, MAX_SHOWN_ISSUES)
    .map(({ path, message }) => `${fieldNameOf(path, rootName)} ${message}`);
  if (issues.length > MAX_SHOWN_ISSUES) sentences.push(`and ${issues.length - MAX_SHOWN_ISSUES} more`);
  throw new WakelineError('validation', sentences.join('; '));
}

function fieldNameOf(path: PropertyKey[], rootName: string | undefined): string {
  const keys = path.map((key) => String(key).slice(0, MAX_SHOWN_KEY_CHARS));
  if (rootName) keys.unshift(rootName);
  return keys.join('.') || 'The request';
}

/**
 * Describes what is wrong with a field, as the rest of a sentence that begins with the field's name.
 * Returns undefined where zod's own message should be used.
 */
export function phrase(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return 'is required';
  switch (issue.code) {
    case 'invalid_type': {
      const type = JSON_TYPE_NAMES[issue.expected] ?? issue.expected;
      const article = /^[aeiou]/.test(type) ? 'an' : 'a';
      return `must be ${article} ${type}`;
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
      const unknownKeys = issue.keys.slice(0, MAX_SHOWN_ISSUES).map(quote).join(', ');
      const knownKeys = Object.keys((issue.inst as z.ZodObject).shape).join(', ') || 'none';
      return `has the unknown field ${unknownKeys} (known: ${knownKeys})`;
    }
    default:
      return undefined;
  }
}
