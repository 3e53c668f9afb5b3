import { isObject, quote, stringifyExact, WakelineError, type Message } from '@wakeline/domain';

export type Fields = Record<string, unknown>;
export type OldMessage = Pick<Message, 'text' | 'images' | 'turn' | 'extra'> & { role: 'user' | 'model' | 'error' };

const SPELLINGS = new Map<string, OldMessage['role']>([
  ['user', 'user'],
  ['human', 'user'],
  ['model', 'model'],
  ['assistant', 'model'],
  ['ai', 'model'],
  ['bot', 'model'],
  ['error', 'error'],
]);
/** An import has no such roles. The model was told these things, so they are kept as a user's, under their own name. */
const TOLD = ['system', 'developer', 'tool', 'function', 'agent'];

export function invalid(detail: string): never {
  throw new WakelineError('validation', detail);
}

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
  const name = roleOf(given);
  if (!SPELLINGS.has(name) && !TOLD.includes(name)) {
    const known = [...SPELLINGS.keys(), ...TOLD].join(', ');
    invalid(`${field}.role ${name ? `is ${quote(name)}, and ` : ''}must be one of ${known}`);
  }
  if (SPELLINGS.has(name)) delete rest.role;

  const { images } = given;
  const plain = Array.isArray(images) && images.every((image) => typeof image === 'string');
  if (plain) delete rest.images;

  const spelling = given.text === undefined || given.text === null ? 'content' : 'text';
  const said = given[spelling];
  delete rest.text;
  if (typeof said === 'string') delete rest[spelling];
  const wordless =
    said === null ||
    (said === undefined && (given.text === null || Boolean(images ?? given.tool_calls ?? given.function_call)));
  // Our own exports say which message a queued reply answers. Another program's `turn` may mean anything.
  const ours = typeof (given.outcome ?? given.reason) === 'string' && SPELLINGS.get(name) !== 'user';
  const turn =
    ours && typeof given.turn === 'number' && given.turn >>> 0 === given.turn && given.turn < index
      ? given.turn
      : undefined;
  if (turn !== undefined) delete rest.turn;
  const text = wordless ? '' : spelling === 'content' && Array.isArray(said) ? textOfParts(said) : said;
  if (typeof text !== 'string') invalid(`${field} must have a string as its text or content`);
  return { role: SPELLINGS.get(name) ?? 'user', text, images: plain ? images : undefined, turn, extra: extraOf(rest) };
}

function textOfParts(parts: unknown[]): string {
  const texts = parts.map((part) => (isObject(part) ? part.text : part));
  return texts.filter((text) => typeof text === 'string').join('\n');
}
