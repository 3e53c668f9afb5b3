import { TRACKED_CONTEXT_FIELDS } from '@wakeline/domain';
import type { Attempt } from '../../engine/run-history.js';
import type { SkillContext } from '../../skills/skill.js';

/**
 * Copies a skill's context, with getters that note which of `goal`, `context`, `steps` and `working` the skill's
 * function reads. A function can depend on those without naming them in its step's input, and a later run may reuse the
 * function's output only if all that the function read is still the same.
 */
export function watchReads(context: SkillContext): { watchedContext: SkillContext; listReads: () => Attempt['reads'] } {
  const fieldsRead = new Set<string>();
  const watchedContext = { ...context };
  for (const field of TRACKED_CONTEXT_FIELDS) {
    Object.defineProperty(watchedContext, field, {
      get(): unknown {
        fieldsRead.add(field);
        return context[field];
      },
    });
  }

  const listReads = (): Attempt['reads'] =>
    fieldsRead.size > 0 ? TRACKED_CONTEXT_FIELDS.filter((field) => fieldsRead.has(field)) : undefined;
  return { watchedContext, listReads };
}
