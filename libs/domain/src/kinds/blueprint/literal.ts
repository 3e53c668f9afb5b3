// Keeps the spelling of numbers and booleans, so that a version typed as `3.10` doesn't reach a program as `3.1`.
//
// In memory, such a scalar is a `Literal`. JSON values have no spellings, so over the API the spellings travel beside
// the value, in a field `asTyped`. That field has the same shape as the value, with the typed texts at its leaves.
import { isObject } from '../../core/index.js';
import { parseWithUnsafeIntegersAsText, quoteNumbers } from '../../protocol/json-numbers.js';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;
/** Postal codes, telephone numbers, file modes and addresses, such as `02134`, `+4930`, `0o755` and `0x1F`. */
const NUMERIC_CODE = /^(\+|-?0[\dox])/;

/** A number or a boolean that would not print the way it was typed, such as `3.10` or `True`. */
export class Literal {
  constructor(
    private readonly value: number | boolean,
    readonly text: string,
  ) {}

  /**
   * The value that a function skill gets. A numeric code stays text, since its number would lose a sign or a prefix.
   */
  toJSON(): number | boolean | string {
    return NUMERIC_CODE.test(this.text) ? this.text : this.value;
  }
}

/**
 * Replaces each scalar for which `asTyped` has another spelling with a `Literal`.
 * A text in `asTyped` is ignored if it is not a spelling of the scalar in its place.
 */
export function withLiterals(value: unknown, asTyped: unknown): unknown {
  if (typeof asTyped === 'string') return withSpelling(value, asTyped);
  if (typeof asTyped !== 'object' || asTyped === null) return value;
  return mapChildren(value, (child, key) => withLiterals(child, Reflect.get(asTyped, key)));
}

function withSpelling(value: unknown, text: string): unknown {
  if (typeof value === 'number' && text !== String(value) && Number(text) === value) return new Literal(value, text);
  if (typeof value === 'boolean' && text.toLowerCase() === String(value)) return new Literal(value, text);
  return value;
}

/** Replaces each `Literal` with the plain value that a function skill gets. */
export function withoutLiterals(value: unknown): unknown {
  return value instanceof Literal ? value.toJSON() : mapChildren(value, withoutLiterals);
}

/** Splits a run's context into the fields `context` and `asTyped` of the command `start`. */
export function contextInput(context: object): { context: Record<string, unknown>; asTyped?: { context: unknown } } {
  const plainContext = withoutLiterals(context) as Record<string, unknown>;
  const spellings = spellingsIn(context);
  return spellings ? { context: plainContext, asTyped: { context: spellings } } : { context: plainContext };
}

/** The `asTyped` of a value: the text of each `Literal`, in its place. Undefined if the value has no `Literal`. */
function spellingsIn(value: unknown): unknown {
  if (value instanceof Literal) return value.text;
  if (typeof value !== 'object' || value === null) return undefined;
  return withoutBlanks(Object.entries(value).map(([key, child]) => [key, spellingsIn(child)]));
}

/** Builds an object of the entries whose value is defined. Returns undefined if there is no such entry. */
export function withoutBlanks(entries: [string | number, unknown][]): Record<string, unknown> | undefined {
  const definedEntries = entries.filter(([, value]) => value !== undefined);
  return definedEntries.length > 0 ? Object.fromEntries(definedEntries) : undefined;
}

/** Maps the items of a list or the fields of an object. Any other value, and a `Literal`, is returned as it is. */
export function mapChildren(value: unknown, map: (child: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item, index) => map(item, index));
  if (!isObject(value) || value instanceof Literal) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, map(field, key)]));
}

/** Parses JSON, and keeps the spelling of its numbers. */
export function parseWithLiterals(json: string): unknown {
  return withSpellingsOf(json, JSON.parse(json));
}

/**
 * Parses a step's JSON output, and keeps the spelling of its numbers. An integer that would lose digits becomes text.
 */
export function parseOutput(json: string): unknown {
  return withSpellingsOf(json, parseWithUnsafeIntegersAsText(json));
}

/**
 * Takes a value that was parsed from `json`, and replaces each number that `json` spells unusually with a `Literal`.
 */
export function withSpellingsOf(json: string, value: unknown): unknown {
  // With those numbers in quotes, the same JSON serves as the value's `asTyped`.
  const asTypedJson = quoteNumbers(json, (number) => String(Number(number)) !== number);
  return asTypedJson === json ? value : withLiterals(value, JSON.parse(asTypedJson));
}

/** Writes JSON with each number as it was typed, where JSON allows that spelling. */
export function asJson(value: unknown): string {
  if (value instanceof Literal) return JSON_NUMBER.test(value.text) ? value.text : JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(asJson).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);

  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .map(([key, field]) => `${JSON.stringify(key)}:${asJson(field)}`);
  return `{${fields.join(',')}}`;
}
