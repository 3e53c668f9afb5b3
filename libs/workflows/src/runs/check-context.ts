import { referencesIn, templatesOf, valueAt, type Reference, type Step } from '@wakeline/domain';
import { RunFailure } from '../skills/skill.js';
import type { Resolved } from '../skills/skills.js';
import type { Work } from './work.js';

/** Stops a run whose context lacks a value, before any step has had its effect. */
export function checkContext({ progress: { blueprint, context }, skills }: Work): void {
  const steps = blueprint.steps ?? [];
  const asValues = steps.flatMap(({ input }) => referencesIn(input));
  const asTexts = steps.flatMap((step) => usedAsText(step, skills.get(step.skill)));
  const valueOf = ({ path }: Reference): unknown => valueAt({ context }, path);
  const missing = [
    ...asValues.filter((reference) => valueOf(reference) === undefined),
    ...asTexts.filter((reference) => (valueOf(reference) ?? null) === null),
  ].filter(({ path: [root], fallback }) => root === 'context' && fallback === undefined);
  if (missing.length === 0) return;
  const flags = new Set(missing.map(({ path }) => flagFor(path.slice(1))));
  throw new RunFailure('bad_input', `Its steps need a context that it lacks; give ${[...flags].join(' ')}`);
}

/** The references whose values become text, directly or by way of the step's input. A blank value is missing there. */
function usedAsText({ input }: Step, skill: Resolved | undefined): Reference[] {
  const own = referencesIn(templatesOf(skill));
  const toInput = own.filter(({ path }) => path[0] === 'input');
  const passedOn = toInput.filter(({ fallback }) => fallback === undefined).map(({ path }) => valueAt({ input }, path));
  // An input that a program or a prompt doesn't refer to is its stdin, or follows the prompt.
  if (toInput.length === 0 && !skill?.run && typeof input === 'string') passedOn.push(input);
  const texts = passedOn.flat().filter((part) => typeof part === 'string');
  return [...own, ...referencesIn(texts), ...referencesIn(input).filter(({ isWhole }) => !isWhole)];
}

function flagFor(path: readonly string[]): string {
  if (path.length === 1) return `--context ${path[0]}=VALUE`;
  return `--context '${path.reduceRight((inner, key) => `{"${key}":${inner}}`, 'VALUE')}'`;
}
