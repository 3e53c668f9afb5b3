import { blobRefsIn, canonical, isObject, MessageDetails, quote, stringifyExact } from '@wakeline/domain';
import { callsOfOpenAi } from './applications/openai.js';
import { type Fields, type OldMessage, invalid } from './fields.js';

const SPELLINGS = new Map<string, OldMessage['role']>([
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
/** Wakeline has no such roles. Each is stored as the nearest one, and exported under its own name. */
const NEAREST = new Map<string, OldMessage['role']>([
  ['system', 'user'],
  ['developer', 'user'],
  ['function', 'tool'],
]);

export function extraOf(fields: Fields): string | undefined {
  const text = stringifyExact(fields);
  return text === '{}' ? undefined : text;
}

export function isFromUser(given: unknown): boolean {
  return SPELLINGS.get(roleOf(given)) === 'user';
}

function roleOf(given: unknown): string {
  return isObject(given) && typeof given.role === 'string' ? given.role.trim().toLowerCase() : '';
}

/** Whatever is not used as it stands goes in `extra`. */
export function readMessage(given: unknown, index: number): OldMessage {
  const field = `messages.${index}`;
  if (!isObject(given)) invalid(`${field} must be an object`);
  const rest = { ...given };
  const role = takeRole(rest, field);
  const text = takeText(rest, field);
  const images = takeImages(rest);
  const turn = role === 'user' ? undefined : takeTurn(rest, index);
  const details = { ...callsOfOpenAi(given), ...takeDetails(rest) };
  return { role, text, images, turn, ...details, extra: extraOf(rest) };
}

function takeRole(fields: Fields, field: string): OldMessage['role'] {
  const name = roleOf(fields);
  const role = SPELLINGS.get(name) ?? NEAREST.get(name);
  if (!role) {
    const known = [...SPELLINGS.keys(), ...NEAREST.keys()].join(', ');
    invalid(`${field}.role ${name ? `is ${quote(name)}, and ` : ''}must be one of ${known}`);
  }
  if (SPELLINGS.has(name)) delete fields.role;
  return role;
}

function takeText(fields: Fields, field: string): string {
  const { text, content } = fields;
  delete fields.text;
  if (typeof text === 'string') return text;
  if (text === undefined || text === null) {
    if (typeof content === 'string') {
      delete fields.content;
      return content;
    }
    if (Array.isArray(content)) return textOfParts(content);
    const needsNoWords = text === null || Boolean(fields.images ?? fields.tool_calls ?? fields.function_call);
    if (content === null || (content === undefined && needsNoWords)) return '';
  }
  return invalid(`${field} must have a string as its text or content`);
}

function textOfParts(parts: unknown[]): string {
  const texts = parts.map((part) => (isObject(part) ? part.text : part));
  return texts.filter((text) => typeof text === 'string').join('\n');
}

function takeImages(fields: Fields): string[] | undefined {
  const { images } = fields;
  if (!Array.isArray(images) || !images.every((image) => typeof image === 'string')) return undefined;
  delete fields.images;
  return images;
}

/** Wakeline's own exports say which message each reply, call and result belongs to. Another program's `turn` may mean anything. */
function takeTurn(fields: Fields, index: number): number | undefined {
  const { turn, outcome, reason, call, to, calls } = fields;
  const isOurs = typeof (outcome ?? reason ?? call ?? to) === 'string' || Array.isArray(calls);
  if (!isOurs || typeof turn !== 'number' || !Number.isInteger(turn) || turn < 0 || turn >= index) return undefined;
  delete fields.turn;
  return turn;
}

/** A field of which only a part can be used also stays where it is, so that it is exported whole. */
function takeDetails(fields: Fields): Partial<OldMessage> {
  const details: Fields = {};
  for (const [name, schema] of Object.entries(MessageDetails.shape)) {
    const usable: unknown = fields[name] === undefined ? undefined : schema.safeParse(fields[name]).data;
    if (usable === undefined || blobRefsIn(schema, usable).length > 0) continue;
    details[name] = usable;
    if (canonical(usable) === canonical(fields[name])) delete fields[name];
  }
  return details;
}
