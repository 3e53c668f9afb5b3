import type { Blueprint, LocalBlueprint } from './definition.js';
import { ProgramFields, type LocalSkill } from './skills.js';

/**
 * Splits a blueprint from a file in two. `shared` has no command lines, and so may be published.
 * `programs` has the skills with command lines, which stay with the worker that `wakeline run` starts.
 */
export function splitPrograms(blueprint: LocalBlueprint): { shared: Blueprint; programs: Record<string, LocalSkill> } {
  const skills = Object.entries(blueprint.skills ?? {});

  const programs = skills
    .filter(([, skill]) => skill.command)
    .map(([name, skill]) => [name, withBlueprintSecrets(skill, blueprint)] as const);

  const sharedSkills = skills.map(([name, skill]) => [name, withoutProgramFields(skill)] as const);
  const shared = { ...blueprint, skills: blueprint.skills && Object.fromEntries(sharedSkills) };
  return { shared, programs: Object.fromEntries(programs) };
}

/** The secrets that a blueprint names at its top level are for all of its programs. */
function withBlueprintSecrets(skill: LocalSkill, { secrets = [] }: LocalBlueprint): LocalSkill {
  return { ...skill, secrets: [...secrets, ...(skill.secrets ?? [])] };
}

function withoutProgramFields(skill: LocalSkill): object {
  return Object.fromEntries(Object.entries(skill).filter(([field]) => !(field in ProgramFields)));
}
