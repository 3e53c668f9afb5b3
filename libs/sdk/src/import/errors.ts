// The errors for a file or a record that can't be imported.
import { LIMITS, WakelineError } from '@wakeline/domain';

/** The most JSON values in one message, or in all of a record's other fields. Each parsed value costs memory. */
export const MAX_VALUES = 500_000;
const MIB = 2 ** 20;

export function throwInvalid(detail: string): never {
  throw new WakelineError('validation', detail);
}

export function throwTruncatedJson(): never {
  throwInvalid('It is not valid JSON: it is truncated');
}

/** `subject` begins the error's sentence, as "A message" does. */
export function tooLargeError(subject: string, maxBytes: number = LIMITS.httpBytes): WakelineError {
  return new WakelineError('too_large', `${subject} must be at most ${maxBytes / MIB} MiB`);
}

export function tooManyValuesError(subject: string): WakelineError {
  return new WakelineError('too_large', `${subject} must have at most ${MAX_VALUES.toLocaleString('en')} values`);
}
