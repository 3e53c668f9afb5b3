// How a run's events and its summary describe a failure.
import { z } from 'zod';
import { Name, Text, shorten } from '../../core/index.js';
import { Phase } from './phases.js';

export const FailureDetails = z.object({
  reason: Name.describe('The type of failure. More may be added'),
  message: Text,
});
export type FailureDetails = z.infer<typeof FailureDetails>;

/** The failure that made a run fail, and where in the run it happened. */
export const RunError = FailureDetails.extend({
  phase: Phase,
  /** This is null if the run did not fail at a step. */
  step: z.string().nullable(),
});
export type RunError = z.infer<typeof RunError>;

/** The failure of a step or a wait that a person has rejected. `person` is undefined if nobody was signed in. */
export function rejectionBy(person: string | undefined, note: string | undefined): FailureDetails {
  const sentence = `${person ?? 'A person'} rejected it`;
  return { reason: 'rejected', message: shorten(note ? `${sentence}: ${note}` : sentence) };
}
