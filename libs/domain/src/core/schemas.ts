// The building blocks of the kinds' zod schemas. Each error message here is the rest of a sentence that begins with
// the field's name.
import { z } from 'zod';
import { LIMITS } from './limits.js';

/** A string of limited length. A string that is too long gets no further check, so no pattern ever runs on it. */
export function boundedText(maxChars: number): z.ZodString {
  return z.string().max(maxChars, { error: `must be at most ${maxChars} characters`, abort: true });
}

/** A short string that is not blank. */
export const Name = boundedText(LIMITS.nameChars).regex(/\S/, 'must not be empty');

/** Free text that is short enough to be stored inside an event. */
export const Text = boundedText(LIMITS.textChars);

export const Time = z.iso.datetime();

/** An entry's number in the whole log. 0 is the position before the first entry. */
export const Position = z.int().min(0);

/** The name of an environment variable. */
export const EnvVariableName = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'must be the name of a variable, such as GITHUB_TOKEN');

export function intBetween(min: number, max: number): z.ZodInt {
  return z.int().min(min, `must be at least ${min}`).max(max, `must be at most ${max}`);
}

export function boundedList<S extends z.ZodType>(item: S, maxEntries: number): z.ZodArray<S> {
  return z.array(item).max(maxEntries, `must have at most ${maxEntries} entries`);
}

type BoundedMap<S extends z.ZodType> = z.ZodType<Record<string, z.output<S>>, Record<string, z.input<S>>>;

/** A map of limited size. The entries are counted first, since zod's own record checks every entry before its size. */
export function boundedMap<S extends z.ZodType>(key: z.ZodString, value: S, maxEntries: number): BoundedMap<S> {
  function checkSize(map: Record<string, z.input<S>>, context: z.RefinementCtx): unknown {
    const isTooLarge = typeof map === 'object' && map !== null && Object.keys(map).length > maxEntries;
    if (isTooLarge) context.addIssue(`must have at most ${maxEntries} entries`);
    return map;
  }
  return z.preprocess(checkSize, z.record(key, value));
}

export function boundedStringMap(key: z.ZodString, value: z.ZodString): BoundedMap<z.ZodString> {
  return boundedMap(key, value, LIMITS.mapEntries);
}

/** For a rule that ties an object's fields together: returns a function that reports a mistake in one field. */
export function fieldReporterOf(context: z.RefinementCtx): (field: string, message: string) => void {
  return (field, message) => context.addIssue({ code: 'custom', path: [field], message });
}
