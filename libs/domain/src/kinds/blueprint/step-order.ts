import { quote } from '../../core/index.js';
import { findReferenceProblems, ROOTS, skillTemplatesOf, type BlueprintProblem } from './references.js';
import { approvalWaitOf, stepTemplatesOf, type Step } from './step.js';
import { referencesIn } from './templates.js';

const MAX_SHOWN_CYCLE_STEPS = 8;

/** Which of a blueprint's two lists of steps is being ordered. */
interface StepList {
  field: 'steps' | 'onFailure';
  /** The ids of the steps that run before this list. They are undefined while a model has yet to plan those steps. */
  earlierIds: Set<string> | undefined;
}

export interface OrderedStep<S = Step> {
  step: S;
  /** The ids of all the steps that this step depends on. */
  needs: string[];
}

export interface StepOrder<S> {
  /** The steps in the order in which they run. If there is a cycle, the list is incomplete. */
  ordered: OrderedStep<S>[];
  problems: BlueprintProblem[];
}

/**
 * Puts the steps of a blueprint or of a model's plan in the order in which they run, and finds their mistakes.
 * Steps keep their written order, except that each comes after the steps that it depends on: the steps in its `needs`,
 * and the steps that it or its skill refers to.
 */
export function orderSteps<S extends Step>(
  steps: readonly S[],
  skillOf: (name: string) => object | undefined,
  list: StepList = { field: 'steps', earlierIds: new Set() },
): StepOrder<S> {
  const firstIndexById = new Map<string, number>();
  for (const [index, { id }] of steps.entries()) {
    if (!firstIndexById.has(id)) firstIndexById.set(id, index);
  }

  const problems = findStepProblems(steps, firstIndexById, list);
  const { ordered, cycleProblem } = sortByDependencies(steps, firstIndexById, createDependencyFinder(steps, skillOf));
  if (cycleProblem) problems.push({ ...cycleProblem, path: [list.field, ...cycleProblem.path] });
  return { ordered, problems };
}

/** Finds duplicate ids, invalid references, and `needs` that name no step. */
function findStepProblems(
  steps: readonly Step[],
  firstIndexById: Map<string, number>,
  { field, earlierIds }: StepList,
): BlueprintProblem[] {
  const stepIds = earlierIds && new Set([...earlierIds, ...firstIndexById.keys()]);

  return steps.flatMap((step, index) => {
    const { id, needs = [] } = step;
    const problems = findTemplateProblems(step, [field, index], stepIds, field === 'onFailure' ? ['error'] : []);
    if (firstIndexById.get(id) !== index || earlierIds?.has(id)) {
      problems.unshift({ path: [field, index, 'id'], message: `is ${quote(id)}, as an earlier step's is` });
    }
    for (const [needIndex, neededId] of needs.entries()) {
      if (!stepIds || stepIds.has(neededId)) continue;
      const message = `is ${quote(neededId)}, which names no step`;
      problems.push({ path: [field, index, 'needs', needIndex], message });
    }
    return problems;
  });
}

/** A step's list has no `item` yet. The `answer` comes after the step's condition and its question. */
function findTemplateProblems(
  step: Step,
  path: BlueprintProblem['path'],
  stepIds: Set<string> | undefined,
  moreRoots: string[],
): BlueprintProblem[] {
  const { forEach, input, run, ...beforeAnswer } = stepTemplatesOf(step);
  const roots = [...ROOTS, ...moreRoots];
  const itemRoots = step.forEach === undefined ? roots : [...roots, 'item'];
  const answerRoots = approvalWaitOf(step) ? [...itemRoots, 'answer'] : itemRoots;
  return [
    ...findReferenceProblems({ forEach }, path, stepIds, roots),
    ...findReferenceProblems(beforeAnswer, path, stepIds, itemRoots),
    ...findReferenceProblems({ input, run }, path, stepIds, answerRoots),
  ];
}

/** Returns a function that lists the ids that a step depends on. Many steps may share a skill, so each is read once. */
function createDependencyFinder(
  steps: readonly Step[],
  skillOf: (name: string) => object | undefined,
): (step: Step) => string[] {
  const stepIdsBySkill = new Map<string, Set<string>>();
  for (const { skill } of steps) {
    if (skill === undefined || stepIdsBySkill.has(skill)) continue;
    const templates = skillTemplatesOf(skillOf(skill));
    stepIdsBySkill.set(skill, new Set(stepIdsReferredToBy(templates)));
  }

  return (step) => {
    const { needs = [], skill = '' } = step;
    const fromStep = stepIdsReferredToBy(stepTemplatesOf(step));
    const fromSkill = stepIdsBySkill.get(skill) ?? [];
    return [...new Set([...needs, ...fromStep, ...fromSkill])];
  };
}

function stepIdsReferredToBy(value: unknown): string[] {
  return referencesIn(value).flatMap(({ path: [root, stepId] }) => (root === 'steps' && stepId ? stepId : []));
}

/** A depth-first topological sort, which stops at the first cycle. */
function sortByDependencies<S extends Step>(
  steps: readonly S[],
  firstIndexById: Map<string, number>,
  dependenciesOf: (step: S) => string[],
): { ordered: OrderedStep<S>[]; cycleProblem: BlueprintProblem | undefined } {
  const orderedById = new Map<string, OrderedStep<S>>();
  /** The chain of steps that are being visited. Each depends on the next. */
  const visiting = new Set<string>();
  let cycleProblem: BlueprintProblem | undefined;

  function visit(id: string): void {
    const index = firstIndexById.get(id) ?? -1;
    const step = steps[index];
    // An id that names no step has been reported already.
    if (cycleProblem || !step || orderedById.has(id)) return;
    if (visiting.has(id)) {
      cycleProblem = { path: [index], message: describeCycle([...visiting], id) };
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
