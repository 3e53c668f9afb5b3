import { quote } from '../../core/index.js';
import { referencesIn, referencesInText, type Reference } from './templates.js';

const ROOTS = ['context', 'goal', 'run', 'steps', 'memory', 'memories', 'working'];
const STEP_FIELDS = ['output', 'status', 'error'];
const SHOWN_OF_CYCLE = 8;

export interface Flaw {
  path: (string | number)[];
  message: string;
}

interface Linked {
  id: string;
  skill: string;
  input?: unknown;
  needs?: string[] | undefined;
}

/** A skill's own texts that may hold references. */
export function templatesOf(skill: object | undefined): Record<string, unknown> {
  const { prompt, system, command, cwd, env } = (skill ?? {}) as Record<string, unknown>;
  return { prompt, system, command, cwd, env };
}

/** Only a skill has an `input`. Without `steps`, as for a plan that is not made yet, any step may be named. */
export function flawsIn(value: unknown, path: Flaw['path'], steps: Set<string> | undefined, inSkill = false): Flaw[] {
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).flatMap(([key, part]) => flawsIn(part, [...path, key], steps, inSkill));
  if (typeof value !== 'string') return [];
  const roots = inSkill ? ['input', ...ROOTS] : ROOTS;
  // A text gets one flaw at most, however many references it has.
  for (const reference of referencesInText(value)) {
    const why = whyInvalid(reference, roots, steps);
    if (why) return [{ path, message: `has ${quote(reference.written)}, which ${why}` }];
  }
  return [];
}

function whyInvalid({ path }: Reference, roots: string[], steps: Set<string> | undefined): string | undefined {
  const [root, step, field] = path;
  if (!root) return 'is no reference such as ${{ steps.read.output }}; write $${{ for those characters';
  if (!roots.includes(root)) return `must begin with one of ${roots.join(', ')}`;
  if (root !== 'steps' || !step) return undefined;
  if (steps && !steps.has(step)) return 'names no step';
  return field && !STEP_FIELDS.includes(field) ? `must go on with one of ${STEP_FIELDS.join(', ')}` : undefined;
}

/** The steps as they are written, except that each comes after those that it needs or refers to. */
export function orderSteps<Step extends Linked>(
  steps: readonly Step[],
  skillOf: (name: string) => object | undefined,
): { ordered: { step: Step; needs: string[] }[]; flaws: Flaw[] } {
  const places = new Map(steps.map(({ id }, at) => [id, at] as const).reverse());
  const ids = new Set(places.keys());
  const flaws = steps.flatMap(({ id, input, needs = [] }, at): Flaw[] => [
    ...(places.get(id) === at
      ? []
      : [{ path: ['steps', at, 'id'], message: `is ${quote(id)}, as an earlier step's is` }]),
    ...flawsIn(input, ['steps', at, 'input'], ids),
    ...needs.flatMap((need, nth) =>
      ids.has(need) ? [] : { path: ['steps', at, 'needs', nth], message: `is ${quote(need)}, which names no step` },
    ),
  ]);
  const named = (value: unknown): string[] =>
    referencesIn(value).flatMap(({ path: [root, id] }) => (root === 'steps' && id ? id : []));
  const skills = new Set(steps.map(({ skill }) => skill));
  const ofSkill = new Map([...skills].map((name) => [name, [...new Set(named(templatesOf(skillOf(name))))]]));
  const placed = new Map<string, { step: Step; needs: string[] }>();
  const trail = new Set<string>();

  /** Returns false at the first cycle. */
  function place(id: string): boolean {
    const at = places.get(id) ?? -1;
    const step = steps[at];
    if (!step || placed.has(id)) return true;
    if (trail.has(id)) {
      const cycle = [...trail].slice([...trail].indexOf(id));
      const shown = [...cycle.slice(0, SHOWN_OF_CYCLE), ...(cycle.length > SHOWN_OF_CYCLE ? ['…'] : []), id];
      flaws.push({ path: ['steps', at], message: `is in a cycle, where each needs the next: ${shown.join(' → ')}` });
      return false;
    }
    const needs = [...new Set([...(step.needs ?? []), ...named(step.input), ...(ofSkill.get(step.skill) ?? [])])];
    trail.add(id);
    if (!needs.every(place)) return false;
    trail.delete(id);
    placed.set(id, { step, needs });
    return true;
  }
  steps.every(({ id }) => place(id));
  return { ordered: [...placed.values()], flaws };
}
