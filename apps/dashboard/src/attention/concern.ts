import type { ReactNode } from 'react';
import type { Tone } from '../ui/tone.js';

/**
 * How many concerns of one category are listed, such as failed agents or queued runs. One more row links to the rest.
 */
export const MAX_CONCERNS_PER_CATEGORY = 4;

/** One row of the "Needs attention" card. It reads as a sentence: `subject`, then `status`. */
export interface Concern {
  /** `bad` is a failure, `attention` a wait for a person, and `pending` a wait for a worker or a bundler. */
  tone: Tone;
  /** The text of the row's link, such as "Run nightly-7". */
  subject: string;
  href: string;
  /** Such as "failed" or "waits for approval". */
  status: string;
  detail?: ReactNode;
  since?: string | undefined;
  /** Buttons that resolve the concern. */
  actions?: ReactNode;
}

/**
 * Keeps the first few concerns, and replaces the rest with one row that links to their list. That row has the tone and
 * the time of the first concern that it replaces, so it is shown whenever that concern would be.
 */
export function truncateConcerns(
  concerns: Concern[],
  link: Pick<Concern, 'subject' | 'href'> & { status?: string },
): Concern[] {
  const firstOmitted = concerns[MAX_CONCERNS_PER_CATEGORY];
  if (!firstOmitted) return concerns;

  const { tone, since } = firstOmitted;
  const linkRow = { tone, status: tone === 'bad' ? 'failed' : 'wait', since, ...link };
  return [...concerns.slice(0, MAX_CONCERNS_PER_CATEGORY), linkRow];
}
