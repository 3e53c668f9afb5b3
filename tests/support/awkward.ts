import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Random } from './random.js';

type Schema = z.core.JSONSchema.JSONSchema;

/** How much of each limit an input uses, from 0 to 1: of lists' and maps' entries, and of texts' characters. */
export interface Size {
  entries: number;
  chars: number;
}

/** For a text with no limit of its own. It is enough to need a blob. */
const UNLIMITED_CHARS = 500_000;
const UNLIMITED_ENTRIES = 64;
const MAX_CHARS = 4_000_000;
/** Each value counts as this many characters, which bounds how many there are. */
const VALUE_CHARS = 400;

/** Each is repeated to fill a text. */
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
/** For a text that must fit a pattern. Objects already have the first two as properties. */
const NAMES = ['constructor', 'toString', 'Z'.repeat(64), '0', 'f'.repeat(40), 'f'.repeat(64)];
const TIMES = ['0000-01-01T00:00:00Z', '9999-12-31T23:59:59.999Z', '1969-12-31T23:59:59.999999999Z'];
const ANYTHING = { digest: 'a'.repeat(64), bytes: 12 };

/** Makes inputs that a schema allows, and that databases, indexes, regular expressions or string cuts get wrong. */
export class Awkward {
  private chars = 0;

  constructor(private readonly random: Random) {}

  /** Every field is given, but for those in `fixed`. It gives nothing if an input of that size would be too large to send. */
  input(schema: z.ZodType, size: Size, fixed: object): object | undefined {
    const { properties = {} } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
    const free = Object.fromEntries(Object.entries(properties).filter(([name]) => !(name in fixed)));
    this.chars = 0;
    const input = this.value({ type: 'object', properties: free }, size) as object;
    return this.chars > MAX_CHARS ? undefined : { ...input, ...fixed };
  }

  text(length: number): string {
    this.chars += length;
    const kind = this.random.between(0, UNITS.length);
    // Text that no database can compress, in words that are all different.
    const unit = UNITS[kind] ?? this.noise(length);
    return `x${unit.repeat(Math.ceil(length / unit.length))}`.slice(0, length);
  }

  private value(schema: Schema | boolean | undefined, size: Size): unknown {
    this.chars += VALUE_CHARS;
    if (this.chars > MAX_CHARS) return undefined;
    if (typeof schema !== 'object') return ANYTHING;
    const { anyOf, type, properties } = schema;
    if (anyOf) return this.value(anyOf.find((option) => option.type === 'string') ?? anyOf[0], size);
    if (schema.enum) return this.random.pick(schema.enum);
    if (type === 'boolean') return this.random.pick([true, false]);
    if (type === 'integer' || type === 'number') return schema.maximum ?? 1;
    if (type === 'string') return this.string(schema, size);
    const entries = Math.max(1, Math.floor((schema.maxItems ?? UNLIMITED_ENTRIES) * size.entries));
    if (type === 'array') return Array.from({ length: entries }, () => this.value(schema.items as Schema, size));
    if (type !== 'object') return { ...ANYTHING, [this.text(8)]: [ANYTHING, 1e308, this.text(64)] };
    if (properties)
      return Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, this.value(field, size)]));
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
    if (format === 'date-time') return this.random.pick(TIMES);
    const patterns = [pattern, ...allOf.map((part) => part.pattern)].flatMap((source) => source ?? []);
    const fits = (text: string): boolean => patterns.every((source) => new RegExp(source).test(text));
    if (!fits('x\0 "')) return NAMES.some(fits) ? this.random.pick(NAMES.filter(fits)) : '';
    return this.text(Math.max(2, Math.floor(maxLength * size.chars)));
  }

  private noise(length: number): string {
    const bytes = createHash('shake256', { outputLength: 2 * length })
      .update(String(this.random.next()))
      .digest();
    return bytes.toString('utf16le');
  }
}
