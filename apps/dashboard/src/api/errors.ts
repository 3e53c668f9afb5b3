// Tells apart the errors that the SDK throws.

import { WakelineError } from 'wakeline/browser';

export function isNotFound(error: unknown): boolean {
  return error instanceof WakelineError && error.code === 'not_found';
}

/** Whether the same request may succeed later. */
export function isTemporary(error: unknown): boolean {
  return error instanceof WakelineError && (error.transient || error.code === 'unavailable');
}

/** A handler for `.catch`, which turns a missing entity into undefined, and throws any other error again. */
export function ignoreNotFound(error: unknown): undefined {
  if (isNotFound(error)) return undefined;
  throw error;
}
