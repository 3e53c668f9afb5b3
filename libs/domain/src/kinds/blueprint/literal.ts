import { isObject } from '../../core/index.js';
import { parseExactly, quoteNumbers } from '../../protocol/json-numbers.js';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;
/** Postal codes, telephone numbers, file modes and addresses: `02134`, `+4930`, `0o755` and `0x1F`. */
const CODE = /^(\+|-?0[\dox])/;

/** A number or a boolean that would not print the way it was typed, such as `3.10` or `True`. */
export class Literal {
  constructor(
    private readonly value: number | boolean,
    readonly text: string,
  ) {}

  /** What a function gets. A code stays text, because its number has lost a part of it. */
  toJSON(): number | boolean | string {
    return CODE.test(this.text) ? this.text : this.value;
  }
}

/**
 * Puts a `Literal` in the place of each scalar that `asTyped` has another spelling for. `asTyped` has the shape of the
 * value, with texts at its leaves. A text that doesn't spell the scalar in its place is ignored.
 */
export function withLiterals(value: unknown, asTyped: unknown): unknown {
  if (typeof asTyped === 'string') return literalOf(value, asTyped);
  if (typeof asTyped !== 'object' || asTyped === null) return value;
  return mapParts(value, (part, key) => withLiterals(part, Reflect.get(asTyped, key)));
}

function literalOf(value: unknown, text: string): unknown {
  if (typeof value === 'number' && text !== String(value) && Number(text) === value) return new Literal(value, text);
  if (typeof value === 'boolean' && text.toLowerCase() === String(value)) return new Literal(value, text);
  return value;
}

/** The value as a function gets it. */
export function withoutLiterals(value: unknown): unknown {
  return value instanceof Literal ? value.toJSON() : mapParts(value, withoutLiterals);
}

/** The `asTyped` of a value: the text of each `Literal`, in its place. Nothing if it has none. */
export function spellingsIn(value: unknown): unknown {
  if (value instanceof Literal) return value.text;
  if (typeof value !== 'object' || value === null) return undefined;
  return withoutBlanks(Object.entries(value).map(([key, part]) => [key, spellingsIn(part)]));
}

/** An object of the entries that have a value, or nothing if none has. */
export function withoutBlanks(entries: [string | number, unknown][]): Record<string, unknown> | undefined {
  const kept = entries.filter(([, value]) => value !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A run's context as `start` takes it. */
export function contextInput(context: object): { context: Record<string, unknown>; asTyped?: { context: unknown } } {
  const plain = withoutLiterals(context) as Record<string, unknown>;
  const spellings = spellingsIn(context);
  return spellings ? { context: plain, asTyped: { context: spellings } } : { context: plain };
}

/** Maps the items of a list or the fields of an object. Any other value, and a `Literal`, is returned as it is. */
export function mapParts(value: unknown, map: (part: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => map(item, index));
  if (!isObject(value) || value instanceof Literal) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, map(field, key)]));
}

/** Parses JSON, and keeps the spelling of its numbers. */
export function parseWithLiterals(json: string): unknown {
  return withSpellingsOf(json, JSON.parse(json));
}

/** The same for a step's output, in which a whole number that would lose digits becomes text. */
export function parseOutput(json: string): unknown {
  return withSpellingsOf(json, parseExactly(json));
}

/** Puts a `Literal` in the place of each number of a value that its JSON text spells in another way. */
export function withSpellingsOf(json: string, value: unknown): unknown {
  const quoted = quoteNumbers(json, (number) => String(Number(number)) !== number);
  return quoted === json ? value : withLiterals(value, JSON.parse(quoted));
}

/** Writes JSON data with each number as it was typed, where JSON allows that spelling. */
export function asJson(value: unknown): string {
  if (value instanceof Literal) return JSON_NUMBER.test(value.text) ? value.text : JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(asJson).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${asJson(field)}`).join(',')}}`;
}
