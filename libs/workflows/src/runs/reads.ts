import { WATCHED_FIELDS } from '@wakeline/domain';
import type { SkillContext } from '../skills/skill.js';
import type { Attempt } from './progress.js';

/**
 * Notes which parts of its run a function reads. A function can use them without naming them in its step's input, and
 * its output may be reused only while they are the same.
 */
export function watchReads(context: SkillContext): { context: SkillContext; reads: () => Attempt['reads'] } {
  const read = new Set<string>();
  const watched = { ...context };
  for (const field of WATCHED_FIELDS) {
    const get = (): unknown => {
      read.add(field);
      return context[field];
    };
    Object.defineProperty(watched, field, { get });
  }
  const reads = (): Attempt['reads'] => (read.size > 0 ? WATCHED_FIELDS.filter((field) => read.has(field)) : undefined);
  return { context: watched, reads };
}
