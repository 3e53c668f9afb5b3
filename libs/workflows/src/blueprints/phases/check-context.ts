import {
  allStepsOf,
  referencesIn,
  skillTemplatesOf,
  stepTemplatesOf,
  valueAt,
  type TemplateReference,
  type Step,
} from '@wakeline/domain';
import type { ClaimedRun } from '../claimed-run.js';
import type { NormalizedSkill } from '../../skills/normalize-skills.js';
import { RunFailure } from '../../engine/run-failure.js';

/**
 * Fails a run whose steps refer to a `${{ context.… }}` value that the run was not given, before any step has had an
 * effect. The error lists the `--context` flags that would supply those values.
 */
export function checkContext({ progress: { blueprint, context }, skills }: ClaimedRun): void {
  // A step's `if` may be there to skip the step when a value is missing.
  const steps = allStepsOf(blueprint).filter((step) => step.if === undefined);
  const referencesInInputs = steps.flatMap((step) => referencesIn(stepTemplatesOf(step))).filter(needsContextValue);
  const textReferences = steps
    .flatMap((step) => referencesThatBecomeText(step, skills.get(step.skill)))
    .filter(needsContextValue);

  // An input may be null, but a text may not: a program or a prompt would get the word "null".
  const valueOf = ({ path }: TemplateReference): unknown => valueAt({ context }, path);
  const missing = [
    ...referencesInInputs.filter((reference) => valueOf(reference) === undefined),
    ...textReferences.filter((reference) => valueOf(reference) === undefined || valueOf(reference) === null),
  ];
  if (missing.length === 0) return;

  const flags = new Set(missing.map(({ path }) => contextFlagFor(path.slice(1))));
  throw new RunFailure('bad_input', `Its steps need a context that it lacks; give ${[...flags].join(' ')}`);
}

/** A reference with a fallback, as in `${{ context.name || none }}`, needs no value. */
function needsContextValue({ path, fallback }: TemplateReference): boolean {
  return path[0] === 'context' && fallback === undefined;
}

/**
 * The references of a step whose values end up in an argument, a variable, a folder's name, a prompt or a longer text.
 */
function referencesThatBecomeText({ input }: Step, skill: NormalizedSkill | undefined): TemplateReference[] {
  const skillReferences = referencesIn(skillTemplatesOf(skill));
  const referencesToInput = skillReferences.filter(({ path }) => path[0] === 'input');

  // The skill turns these parts of the step's input into text, and those parts may be references themselves.
  const inputPartsUsedAsText = referencesToInput
    .filter(({ fallback }) => fallback === undefined)
    .map(({ path }) => valueAt({ input }, path));
  // An input that a program or a prompt doesn't refer to is the program's stdin, or follows the prompt.
  const isWholeInputUsedAsText = referencesToInput.length === 0 && !skill?.run && typeof input === 'string';
  if (isWholeInputUsedAsText) inputPartsUsedAsText.push(input);

  const inputTexts = inputPartsUsedAsText.flat().filter((part) => typeof part === 'string');
  const referencesInsideLongerTexts = referencesIn(input).filter(({ isWhole }) => !isWhole);
  return [...skillReferences, ...referencesIn(inputTexts), ...referencesInsideLongerTexts];
}

/** A nested value can be given only as JSON, as in `--context '{"user":{"name":VALUE}}'`. */
function contextFlagFor(path: readonly string[]): string {
  if (path.length === 1) return `--context ${path[0]}=VALUE`;

  const json = path.reduceRight((inner, key) => `{"${key}":${inner}}`, 'VALUE');
  return `--context '${json}'`;
}
