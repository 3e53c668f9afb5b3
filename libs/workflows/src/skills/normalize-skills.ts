import { Key, LocalSkill, Policy, SkillsFile, validate, WakelineError } from '@wakeline/domain';
import type { Skill, SkillFunction } from './skill.js';

/** Any kind of skill in one shape. It has exactly one of `run`, `command` and `prompt`. */
export type NormalizedSkill = LocalSkill & { run?: SkillFunction };

/** The fields that a function's skill may have besides `run`. */
const FunctionSkillSettings = Policy.extend({
  description: LocalSkill.shape.description,
  secrets: LocalSkill.shape.secrets,
});

/**
 * Checks the skills that a worker was given, and brings them into one shape. It throws `validation` for a bad skill.
 */
export function normalizeSkills(skills: Record<string, Skill>): Map<string, NormalizedSkill> {
  const normalized = new Map<string, NormalizedSkill>();
  for (const [name, skill] of Object.entries(skills)) {
    const validName = validate(Key, name, `skills.${name}`);
    normalized.set(validName, normalizeSkill(name, skill));
  }
  return normalized;
}

function normalizeSkill(name: string, skill: Skill): NormalizedSkill {
  if (typeof skill === 'function') return { run: skill };

  // `Object()` lets a value that is no object, from JavaScript, reach the validation below.
  const isProgramOrPrompt = !('run' in Object(skill));
  if (isProgramOrPrompt) {
    const { skills } = validate(SkillsFile, { skills: { [name]: skill } });
    return skills[name] ?? {};
  }

  const { run, ...settings } = skill as NormalizedSkill;
  if (typeof run !== 'function') throw new WakelineError('validation', `skills.${name}.run must be a function`);
  return { ...validate(FunctionSkillSettings, settings, `skills.${name}`), run };
}
