// Checks the references in a blueprint, such as `${{ steps.read.output }}`, before any step runs.
import { quote } from '../../core/index.js';
import { referencesInText, type TemplateReference } from './templates.js';

/** The names that a reference may begin with. */
export const ROOTS = ['context', 'goal', 'run', 'steps', 'memory', 'memories', 'working'];
/** A skill may also refer to the input of the step that uses it, and to what only some steps have. */
export const SKILL_ROOTS = ['input', ...ROOTS, 'item', 'answer', 'error'];
/** What may follow `steps.ID` in a reference. */
const STEP_FIELDS = ['output', 'status', 'error'];

/** A mistake in a blueprint. The message is the rest of a sentence that begins with the path. */
export interface BlueprintProblem {
  path: (string | number)[];
  message: string;
}

/** The ids of the steps that references may name. Undefined allows any id, as when a model has yet to make the plan. */
type KnownStepIds = Set<string> | undefined;

/** The fields of a skill whose texts may hold references. */
export function skillTemplatesOf(skill: object | undefined): Record<string, unknown> {
  const { prompt, system, command, cwd, env } = (skill ?? {}) as Record<string, unknown>;
  return { prompt, system, command, cwd, env };
}

/** Finds the invalid references in a skill. `path` is the skill's place in its file. */
export function findSkillReferenceProblems(
  skill: object,
  path: BlueprintProblem['path'],
  stepIds: KnownStepIds,
): BlueprintProblem[] {
  return findReferenceProblems(skillTemplatesOf(skill), path, stepIds, SKILL_ROOTS);
}

/** Finds the invalid references in every text of a value. `path` is the value's place in its file. */
export function findReferenceProblems(
  value: unknown,
  path: BlueprintProblem['path'],
  stepIds: KnownStepIds,
  roots = ROOTS,
): BlueprintProblem[] {
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).flatMap(([key, child]) =>
      findReferenceProblems(child, [...path, key], stepIds, roots),
    );
  }
  if (typeof value !== 'string') return [];

  // Only a text's first invalid reference is reported, however many references the text has.
  for (const reference of referencesInText(value)) {
    const problem = whyInvalid(reference, roots, stepIds);
    if (problem) return [{ path, message: `has ${quote(reference.written)}, which ${problem}` }];
  }
  return [];
}

function whyInvalid({ path }: TemplateReference, roots: string[], stepIds: KnownStepIds): string | undefined {
  const [root, stepId, field] = path;
  if (!root) return 'is no reference such as ${{ steps.read.output }}; write $${{ for those characters';
  if (!roots.includes(root)) return `must begin with one of ${roots.join(', ')}`;

  if (root !== 'steps' || !stepId) return undefined;
  if (stepIds && !stepIds.has(stepId)) return 'names no step';
  if (field && !STEP_FIELDS.includes(field)) return `must go on with one of ${STEP_FIELDS.join(', ')}`;
  return undefined;
}
