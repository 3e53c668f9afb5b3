// An event, an input or a reply can hold a long text either inline or as a reference to a blob. The functions here
// find those fields by walking the value's schema, and convert between the two forms.
import { z } from 'zod';
import { BlobRef, INLINE_BYTES, type Content, type Inflated } from './content.js';
import { isObject, jsonBytes } from './json.js';
import { LIMITS } from './limits.js';

/** The keys that lead from the top of a value to one of its fields. */
type FieldPath = readonly string[];

/** In a path, this key stands for every item of a list. */
const EVERY_ITEM = '*';

const blobFieldsCache = new WeakMap<z.ZodType, FieldPath[]>();

/**
 * The paths of the fields that a schema declares as `TextOrBlob`. Only these fields can refer to a blob,
 * so a user's own value is never mistaken for a blob reference, whatever its shape.
 */
export function blobFields(schema: z.ZodType): readonly FieldPath[] {
  let paths = blobFieldsCache.get(schema);
  if (!paths) {
    // Several options of a union can declare the same field, so duplicate paths are dropped.
    const distinctPaths = new Map(findBlobPaths(schema).map((path) => [path.join('.'), path]));
    paths = [...distinctPaths.values()];
    blobFieldsCache.set(schema, paths);
  }
  return paths;
}

/** The blob references in a value of the given schema. */
export function blobRefsIn(schema: z.ZodType, value: unknown): BlobRef[] {
  return blobFieldValues(schema, value).filter(
    (content): content is BlobRef => isObject(content) && BlobRef.safeParse(content).success,
  );
}

/** The total size of the blobs that a value refers to. */
export function blobBytesIn(schema: z.ZodType, value: unknown): number {
  return blobRefsIn(schema, value).reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Returns the value with each blob reference replaced by the blob's text. */
export async function inflate<T>(
  schema: z.ZodType,
  value: T,
  readBlob: (ref: BlobRef) => Promise<string>,
): Promise<Inflated<T>> {
  const textsByRef = new Map<unknown, Content>();
  for (const ref of blobRefsIn(schema, value)) textsByRef.set(ref, await readBlob(ref));
  return replaceBlobFieldValues(schema, value, textsByRef) as Inflated<T>;
}

/** Stores the value's longest texts as blobs, and refers to the blobs instead, until the value fits a NATS message. */
export async function deflate<T>(
  schema: z.ZodType,
  value: T,
  writeBlob: (text: string) => Promise<BlobRef>,
): Promise<T> {
  const longTexts = blobFieldValues(schema, value).filter(
    (content): content is string => typeof content === 'string' && content.length > LIMITS.textChars,
  );
  if (longTexts.length === 0) return value;
  longTexts.sort((a, b) => b.length - a.length);

  let inlineBytes = jsonBytes(value);
  const refsByText = new Map<unknown, Content>();
  for (const text of longTexts) {
    if (inlineBytes <= INLINE_BYTES) break;
    if (!refsByText.has(text)) refsByText.set(text, await writeBlob(text));
    inlineBytes -= jsonBytes(text) - jsonBytes(refsByText.get(text));
  }
  return replaceBlobFieldValues(schema, value, refsByText) as T;
}

function findBlobPaths(schema: z.core.$ZodType): FieldPath[] {
  if (schema instanceof z.ZodUnion) {
    const isBlobField = schema.options.includes(BlobRef);
    // The empty path leads to the value itself.
    return isBlobField ? [[]] : schema.options.flatMap(findBlobPaths);
  }
  if (schema instanceof z.ZodObject) {
    return Object.entries<z.core.$ZodType>(schema.shape).flatMap(([key, field]) => findBlobPathsUnder(key, field));
  }
  if (schema instanceof z.ZodArray) return findBlobPathsUnder(EVERY_ITEM, schema.element);
  if (schema instanceof z.ZodPipe) return findBlobPaths(schema.in);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return findBlobPaths(schema.unwrap());
  }
  return [];
}

function findBlobPathsUnder(key: string, fieldSchema: z.core.$ZodType): FieldPath[] {
  return findBlobPaths(fieldSchema).map((path) => [key, ...path]);
}

function blobFieldValues(schema: z.ZodType, value: unknown): unknown[] {
  return blobFields(schema).flatMap((path) => valuesAt(value, path));
}

function valuesAt(value: unknown, [key, ...rest]: FieldPath): unknown[] {
  if (key === undefined) return [value];
  if (key === EVERY_ITEM) return Array.isArray(value) ? value.flatMap((item) => valuesAt(item, rest)) : [];
  return isObject(value) ? valuesAt(value[key], rest) : [];
}

function replaceBlobFieldValues(schema: z.ZodType, value: unknown, replacements: Map<unknown, Content>): unknown {
  if (replacements.size === 0) return value;
  return blobFields(schema).reduce((result, path) => replaceAt(result, path, replacements), value);
}

function replaceAt(value: unknown, [key, ...rest]: FieldPath, replacements: Map<unknown, Content>): unknown {
  if (key === undefined) return replacements.get(value) ?? value;
  if (key === EVERY_ITEM) {
    return Array.isArray(value) ? value.map((item) => replaceAt(item, rest, replacements)) : value;
  }
  if (!isObject(value) || !(key in value)) return value;
  return { ...value, [key]: replaceAt(value[key], rest, replacements) };
}
