import { z } from 'zod';
import { BlobRef, INLINE_BYTES, jsonBytes, type Content, type Inflated } from './content.js';
import { isObject } from './input.js';
import { LIMITS } from './limits.js';

/** Stands for every item of a list. */
const EACH = '*';

/** The keys that lead from the top of a value to one of its fields. */
type Path = readonly string[];

const knownFields = new WeakMap<z.ZodType, Path[]>();

/**
 * The fields that a schema declares as `Content`. Only these fields can name a blob,
 * so a user's own value is never taken for a blob's name, whatever its shape.
 */
export function blobFields(schema: z.ZodType): readonly Path[] {
  let paths = knownFields.get(schema);
  if (!paths) {
    // The options of a union can declare the same field.
    const distinct = new Map(pathsIn(schema).map((path) => [path.join('.'), path]));
    paths = [...distinct.values()];
    knownFields.set(schema, paths);
  }
  return paths;
}

function pathsIn(schema: z.core.$ZodType): Path[] {
  const under = (key: string, inner: z.core.$ZodType): Path[] => pathsIn(inner).map((path) => [key, ...path]);
  if (schema instanceof z.ZodUnion) return schema.options.includes(BlobRef) ? [[]] : schema.options.flatMap(pathsIn);
  if (schema instanceof z.ZodObject)
    return Object.entries<z.core.$ZodType>(schema.shape).flatMap(([key, field]) => under(key, field));
  if (schema instanceof z.ZodArray) return under(EACH, schema.element);
  if (schema instanceof z.ZodPipe) return pathsIn(schema.in);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault)
    return pathsIn(schema.unwrap());
  return [];
}

function valuesAt(value: unknown, [key, ...rest]: Path): unknown[] {
  if (key === undefined) return [value];
  if (key === EACH) return Array.isArray(value) ? value.flatMap((item) => valuesAt(item, rest)) : [];
  return isObject(value) ? valuesAt(value[key], rest) : [];
}

function replaceAt(value: unknown, [key, ...rest]: Path, replacements: Map<unknown, Content>): unknown {
  if (key === undefined) return replacements.get(value) ?? value;
  if (key === EACH) return Array.isArray(value) ? value.map((item) => replaceAt(item, rest, replacements)) : value;
  return isObject(value) && key in value ? { ...value, [key]: replaceAt(value[key], rest, replacements) } : value;
}

function contentsOf(schema: z.ZodType, value: unknown): unknown[] {
  return blobFields(schema).flatMap((path) => valuesAt(value, path));
}

function replaceContents(schema: z.ZodType, value: unknown, replacements: Map<unknown, Content>): unknown {
  if (replacements.size === 0) return value;
  return blobFields(schema).reduce((whole, path) => replaceAt(whole, path, replacements), value);
}

/** The blobs that a value of this schema names. */
export function blobRefsIn(schema: z.ZodType, value: unknown): BlobRef[] {
  return contentsOf(schema, value).filter(
    (content): content is BlobRef => isObject(content) && BlobRef.safeParse(content).success,
  );
}

/** The size of the texts that a value of this schema names as blobs. */
export function blobBytesIn(schema: z.ZodType, value: unknown): number {
  return blobRefsIn(schema, value).reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Puts each blob's text in the place of its name. */
export async function inflate<T>(
  schema: z.ZodType,
  value: T,
  read: (ref: BlobRef) => Promise<string>,
): Promise<Inflated<T>> {
  const texts = new Map<unknown, Content>();
  for (const ref of blobRefsIn(schema, value)) texts.set(ref, await read(ref));
  return replaceContents(schema, value, texts) as Inflated<T>;
}

/** Makes blobs of the longest texts, until the rest of the value fits a message. */
export async function deflate<T>(schema: z.ZodType, value: T, write: (text: string) => Promise<BlobRef>): Promise<T> {
  const longTexts = contentsOf(schema, value).filter(
    (content): content is string => typeof content === 'string' && content.length > LIMITS.textChars,
  );
  if (longTexts.length === 0) return value;
  let bytes = jsonBytes(value);
  const refs = new Map<unknown, Content>();
  for (const text of longTexts.sort((a, b) => b.length - a.length)) {
    if (bytes <= INLINE_BYTES) break;
    if (!refs.has(text)) refs.set(text, await write(text));
    bytes -= jsonBytes(text) - jsonBytes(refs.get(text));
  }
  return replaceContents(schema, value, refs) as T;
}
