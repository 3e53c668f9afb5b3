import { isObject } from '@wakeline/domain';

/** An object from an imported file. Nothing about its fields has been checked yet. */
export type JsonObject = Record<string, unknown>;

/** The value if it is an object, and otherwise an empty object, so that a missing part of an export has no fields. */
export function objectOrEmpty(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** The objects in a list. Exports leave an empty list out, or write null for it, so anything else counts as empty. */
export function objectsIn(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}
