import { quote } from '../../core/index.js';
import { findReferenceProblems, skillTemplatesOf, type BlueprintProblem } from './references.js';
import { referencesIn } from './templates.js';

const MAX_SHOWN_CYCLE_STEPS = 8;

/** The fields of a step that decide which steps it depends on. */
interface StepToOrder {
  id: string;
  skill: string;
  input?: unknown;
  needs?: string[] | undefined;
}

interface OrderedStep<Step> {
  step: Step;
  /** The ids of all the steps that this step depends on. */
  needs: string[];
}

export interface StepOrder<Step> {
  /** The steps in the order in which they run. If there is a cycle, the list is incomplete. */
  ordered: OrderedStep<Step>[];
  problems: BlueprintProblem[];
}

/**
 * Puts the steps of a blueprint or of a model's plan in the order in which they run, and finds their mistakes.
 * Steps keep their written order, except that each comes after the steps that it depends on: the steps in its `needs`,
 * and the steps that its input or its skill refers to.
 */
export function orderSteps<Step extends StepToOrder>(
  steps: readonly Step[],
  skillOf: (name: string) => object | undefined,
): StepOrder<Step> {
  const firstIndexById = new Map<string, number>();
  for (const [index, { id }] of steps.entries()) {
    if (!firstIndexById.has(id)) firstIndexById.set(id, index);
  }

  const problems = findStepProblems(steps, firstIndexById);
  const { ordered, cycleProblem } = sortByDependencies(steps, firstIndexById, createDependencyFinder(steps, skillOf));
  if (cycleProblem) problems.push(cycleProblem);
  return { ordered, problems };
}

/** Finds duplicate ids, invalid references in inputs, and `needs` that name no step. */
function findStepProblems(steps: readonly StepToOrder[], firstIndexById: Map<string, number>): BlueprintProblem[] {
  const stepIds = new Set(firstIndexById.keys());

  return steps.flatMap(({ id, input, needs = [] }, index) => {
    const problems = findReferenceProblems(input, ['steps', index, 'input'], stepIds);
    if (firstIndexById.get(id) !== index) {
      problems.unshift({ path: ['steps', index, 'id'], message: `is ${quote(id)}, as an earlier step's is` });
    }
    for (const [needIndex, neededId] of needs.entries()) {
      if (stepIds.has(neededId)) continue;
      const message = `is ${quote(neededId)}, which names no step`;
      problems.push({ path: ['steps', index, 'needs', needIndex], message });
    }
    return problems;
  });
}

/** Returns a function that lists the ids that a step depends on. Many steps may share a skill, so each is read once. */
function createDependencyFinder(
  steps: readonly StepToOrder[],
  skillOf: (name: string) => object | undefined,
): (step: StepToOrder) => string[] {
  const stepIdsBySkill = new Map<string, Set<string>>();
  for (const { skill } of steps) {
    if (stepIdsBySkill.has(skill)) continue;
    const templates = skillTemplatesOf(skillOf(skill));
    stepIdsBySkill.set(skill, new Set(stepIdsReferredToBy(templates)));
  }

  return ({ needs = [], input, skill }) => {
    const fromInput = stepIdsReferredToBy(input);
    const fromSkill = stepIdsBySkill.get(skill) ?? [];
    return [...new Set([...needs, ...fromInput, ...fromSkill])];
  };
}

function stepIdsReferredToBy(value: unknown): string[] {
  return referencesIn(value).flatMap(({ path: [root, stepId] }) => (root === 'steps' && stepId ? stepId : []));
}

/** A depth-first topological sort, which stops at the first cycle. */
function sortByDependencies<Step extends StepToOrder>(
  steps: readonly Step[],
  firstIndexById: Map<string, number>,
  dependenciesOf: (step: Step) => string[],
): { ordered: OrderedStep<Step>[]; cycleProblem: BlueprintProblem | undefined } {
  const orderedById = new Map<string, OrderedStep<Step>>();
  /** The chain of steps that are being visited. Each depends on the next. */
  const visiting = new Set<string>();
  let cycleProblem: BlueprintProblem | undefined;

  function visit(id: string): void {
    const index = firstIndexById.get(id) ?? -1;
    const step = steps[index];
    // An id that names no step has been reported already.
    if (cycleProblem || !step || orderedById.has(id)) return;
    if (visiting.has(id)) {
      cycleProblem = { path: ['steps', index], message: describeCycle([...visiting], id) };
      return;
    }

    const needs = dependenciesOf(step);
    visiting.add(id);
    for (const neededId of needs) visit(neededId);
    visiting.delete(id);
    if (!cycleProblem) orderedById.set(id, { step, needs });
  }

  for (const { id } of steps) visit(id);
  return { ordered: [...orderedById.values()], cycleProblem };
}

function describeCycle(chain: string[], repeatedId: string): string {
  const cycle = chain.slice(chain.indexOf(repeatedId));
  const shownIds = cycle.slice(0, MAX_SHOWN_CYCLE_STEPS);
  if (cycle.length > MAX_SHOWN_CYCLE_STEPS) shownIds.push('…');
  return `is in a cycle, where each needs the next: ${[...shownIds, repeatedId].join(' → ')}`;
}
