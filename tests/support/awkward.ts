import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Random } from './random.js';

type Schema = z.core.JSONSchema.JSONSchema;

/**
 * The share of each limit that an input uses, from 0 to 1: of the entries of lists and maps, and of the characters of
 * texts.
 */
export interface Size {
  entries: number;
  chars: number;
}

/** The length of a text whose schema has no limit. It is long enough to need a blob. */
const UNLIMITED_CHARS = 500_000;
const UNLIMITED_ENTRIES = 64;
/** An input with more characters than this is too large to send. */
const MAX_CHARS = 4_000_000;
/** Each value counts as this many characters, which bounds the number of values in an input. */
const VALUE_CHARS = 400;

/** A text is filled by repeating one of these. */
const UNITS = [
  '\0',
  '\ud83d',
  '😀',
  '"\\',
  '0a',
  '\u0316\u0301',
  '\ufdfa',
  '\u001f\n\r\t',
  "'; -- %_ & | ! :*",
  '\\u0000',
  '{"digest":',
  '\u202e\ufeff',
];
/** Candidates for a text that must match a pattern. Every JavaScript object has the first two as properties. */
const PATTERN_CANDIDATES = ['constructor', 'toString', 'Z'.repeat(64), '0', 'f'.repeat(40), 'f'.repeat(64)];
const EXTREME_TIMES = ['0000-01-01T00:00:00Z', '9999-12-31T23:59:59.999Z', '1969-12-31T23:59:59.999999999Z'];
/** The value for a schema that allows anything. It looks like a reference to a blob. */
const BLOB_LOOKALIKE = { digest: 'a'.repeat(64), bytes: 12 };

/**
 * Generates inputs that a schema allows, but that databases, indexes, regular expressions or truncation often
 * mishandle.
 */
export class Awkward {
  /** The size of the input that is being generated, so far. */
  private chars = 0;

  constructor(private readonly random: Random) {}

  /**
   * Generates every field of the schema that is not in `fixed`. Returns undefined if the input would be too large to
   * send.
   */
  input(schema: z.ZodType, size: Size, fixed: object): object | undefined {
    const { properties = {} } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
    const freeProperties = Object.fromEntries(Object.entries(properties).filter(([name]) => !(name in fixed)));
    this.chars = 0;
    const input = this.value({ type: 'object', properties: freeProperties }, size) as object;
    return this.chars > MAX_CHARS ? undefined : { ...input, ...fixed };
  }

  text(length: number): string {
    this.chars += length;
    const unitIndex = this.random.between(0, UNITS.length);
    // The index may be one past the last unit, which picks noise.
    const unit = UNITS[unitIndex] ?? this.noise(length);
    return `x${unit.repeat(Math.ceil(length / unit.length))}`.slice(0, length);
  }

  private value(schema: Schema | boolean | undefined, size: Size): unknown {
    this.chars += VALUE_CHARS;
    if (this.chars > MAX_CHARS) return undefined;
    if (typeof schema !== 'object') return BLOB_LOOKALIKE;

    const { anyOf, type, properties } = schema;
    if (anyOf) return this.value(anyOf.find((option) => option.type === 'string') ?? anyOf[0], size);
    if (schema.enum) return this.random.pick(schema.enum);
    if (type === 'boolean') return this.random.pick([true, false]);
    if (type === 'integer' || type === 'number') return schema.maximum ?? 1;
    if (type === 'string') return this.string(schema, size);

    const entries = Math.max(1, Math.floor((schema.maxItems ?? UNLIMITED_ENTRIES) * size.entries));
    if (type === 'array') return Array.from({ length: entries }, () => this.value(schema.items as Schema, size));

    if (type !== 'object') return { ...BLOB_LOOKALIKE, [this.text(8)]: [BLOB_LOOKALIKE, 1e308, this.text(64)] };
    if (properties) {
      return Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, this.value(field, size)]));
    }

    const entry = (): unknown[] => [
      this.key(schema.propertyNames, size),
      this.value(schema.additionalProperties, size),
    ];
    return Object.fromEntries(Array.from({ length: entries }, entry)) as object;
  }

  private key(schema: Schema | boolean | undefined, size: Size): string {
    return this.value({ type: 'string', maxLength: 256, ...(typeof schema === 'object' && schema) }, size) as string;
  }

  private string({ format, maxLength = UNLIMITED_CHARS, pattern, allOf = [] }: Schema, size: Size): string {
    if (format === 'date-time') return this.random.pick(EXTREME_TIMES);
    const patterns = [pattern, ...allOf.map((part) => part.pattern)].flatMap((source) => source ?? []);
    const fits = (text: string): boolean => patterns.every((source) => new RegExp(source).test(text));
    const allowsFreeText = fits('x\0 "');
    if (!allowsFreeText) return PATTERN_CANDIDATES.some(fits) ? this.random.pick(PATTERN_CANDIDATES.filter(fits)) : '';
    return this.text(Math.max(2, Math.floor(maxLength * size.chars)));
  }

  /** Text that no database can compress, and whose words are all different. */
  private noise(length: number): string {
    const bytes = createHash('shake256', { outputLength: 2 * length })
      .update(String(this.random.next()))
      .digest();
    return bytes.toString('utf16le');
  }
}
