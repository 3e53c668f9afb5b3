import {
  blobRefsIn,
  canonicalJson,
  isObject,
  ImportableMessageFields,
  quote,
  stringifyWithLargeNumbers,
} from '@wakeline/domain';
import { readOpenAiToolFields } from './applications/openai.js';
import { throwInvalid } from './errors.js';
import type { ImportedMessage } from './imported-message.js';
import type { JsonObject } from './json-object.js';

type Role = ImportedMessage['role'];

/** The names that files use for Wakeline's roles. */
const ROLE_BY_NAME = new Map<string, Role>([
  ['user', 'user'],
  ['human', 'user'],
  ['model', 'model'],
  ['assistant', 'model'],
  ['ai', 'model'],
  ['bot', 'model'],
  ['error', 'error'],
  ['tool', 'tool'],
  ['agent', 'agent'],
]);

/** Roles that Wakeline lacks. Such a message is stored under the nearest role, and exported under its original role. */
const NEAREST_ROLE_BY_NAME = new Map<string, Role>([
  ['system', 'user'],
  ['developer', 'user'],
  ['function', 'tool'],
]);

/**
 * Turns one message of an imported file into Wakeline's form. Each `take…` function removes the fields that it has used
 * in full. The remaining fields go into `extra`, so that an export can give them back.
 */
export function readMessage(raw: unknown, index: number): ImportedMessage {
  const path = `messages.${index}`;
  if (!isObject(raw)) throwInvalid(`${path} must be an object`);

  const unused = { ...raw };
  const role = takeRole(unused, path);
  const text = takeText(unused, path);
  const images = takeImages(unused);
  const turn = role === 'user' ? undefined : takeTurn(unused, index);
  const details = { ...readOpenAiToolFields(raw), ...takeDetails(unused) };
  return { role, text, images, turn, ...details, extra: serializeExtra(unused) };
}

/** The JSON text for an `extra` field, or undefined if there is nothing to keep. */
export function serializeExtra(fields: JsonObject): string | undefined {
  const text = stringifyWithLargeNumbers(fields);
  return text === '{}' ? undefined : text;
}

/** Whether a person wrote the message. A `system` message is stored as a user's, but doesn't count. */
export function isFromUser(raw: unknown): boolean {
  return ROLE_BY_NAME.get(roleNameOf(raw)) === 'user';
}

function roleNameOf(raw: unknown): string {
  return isObject(raw) && typeof raw.role === 'string' ? raw.role.trim().toLowerCase() : '';
}

function takeRole(fields: JsonObject, path: string): Role {
  const name = roleNameOf(fields);
  const role = ROLE_BY_NAME.get(name) ?? NEAREST_ROLE_BY_NAME.get(name);
  if (!role) {
    const knownNames = [...ROLE_BY_NAME.keys(), ...NEAREST_ROLE_BY_NAME.keys()].join(', ');
    const actual = name ? `is ${quote(name)}, and ` : '';
    throwInvalid(`${path}.role ${actual}must be one of ${knownNames}`);
  }

  if (ROLE_BY_NAME.has(name)) delete fields.role;
  return role;
}

/** The text is in `text` or in `content`. A `content` that is a list of parts is also kept, since it may hold more. */
function takeText(fields: JsonObject, path: string): string {
  const { text, content } = fields;
  delete fields.text;
  if (typeof text === 'string') return text;

  if (text === undefined || text === null) {
    if (typeof content === 'string') {
      delete fields.content;
      return content;
    }
    if (Array.isArray(content)) return joinTextParts(content);

    const mayBeEmpty = text === null || Boolean(fields.images ?? fields.tool_calls ?? fields.function_call);
    if (content === null || (content === undefined && mayBeEmpty)) return '';
  }
  return throwInvalid(`${path} must have a string as its text or content`);
}

function joinTextParts(parts: unknown[]): string {
  const texts = parts.map((part) => (isObject(part) ? part.text : part));
  return texts.filter((text) => typeof text === 'string').join('\n');
}

function takeImages(fields: JsonObject): string[] | undefined {
  const { images } = fields;
  if (!Array.isArray(images) || !images.every((image) => typeof image === 'string')) return undefined;

  delete fields.images;
  return images;
}

/**
 * In Wakeline's own exports, `turn` is the index of the earlier message that a reply, a tool call or a result belongs
 * to. Another program's `turn` may mean anything, so the field counts only beside other fields that Wakeline writes.
 */
function takeTurn(fields: JsonObject, index: number): number | undefined {
  const { turn, outcome, reason, call, to, calls } = fields;
  const isFromWakeline = typeof (outcome ?? reason ?? call ?? to) === 'string' || Array.isArray(calls);
  const isEarlierIndex = typeof turn === 'number' && Number.isInteger(turn) && turn >= 0 && turn < index;
  if (!isFromWakeline || !isEarlierIndex) return undefined;

  delete fields.turn;
  return turn;
}

/**
 * Takes each optional field of a message that is valid. A field that is only partly usable also stays in `fields`, so
 * that `extra` keeps the whole value.
 */
function takeDetails(fields: JsonObject): Partial<ImportedMessage> {
  const details: JsonObject = {};
  for (const [name, schema] of Object.entries(ImportableMessageFields.shape)) {
    if (fields[name] === undefined) continue;
    const usable: unknown = schema.safeParse(fields[name]).data;
    // A file has no blobs with it, so a reference to a blob is not usable.
    if (usable === undefined || blobRefsIn(schema, usable).length > 0) continue;

    details[name] = usable;
    if (canonicalJson(usable) === canonicalJson(fields[name])) delete fields[name];
  }
  return details;
}
