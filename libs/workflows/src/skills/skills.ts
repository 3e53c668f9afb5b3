import { canonical, Key, LocalSkill, Policy, SkillsFile, validate, WakelineError } from '@wakeline/domain';
import type { Blueprint } from '@wakeline/domain';
import { sha256, type Secrets } from '@wakeline/worker';
import { lackOf } from './program.js';
import type { Skill, SkillFunction } from './skill.js';

/** A skill as a run uses it. It has one of `run`, `command` and `prompt`. */
export type Resolved = LocalSkill & { run?: SkillFunction };

const Described = Policy.extend({ description: LocalSkill.shape.description, secrets: LocalSkill.shape.secrets });

/** Checks what a worker is given, and gives each skill the one shape. */
export function resolveSkills(skills: Record<string, Skill>): Map<string, Resolved> {
  const resolve = (name: string, skill: Skill): Resolved => {
    if (typeof skill === 'function') return { run: skill };
    if (!('run' in Object(skill))) return validate(SkillsFile, { skills: { [name]: skill } }).skills[name] ?? {};
    const { run, ...rest } = skill as Resolved;
    if (typeof run !== 'function') throw new WakelineError('validation', `skills.${name}.run must be a function`);
    return { ...validate(Described, rest, `skills.${name}`), run };
  };
  return new Map(
    Object.entries(skills).map(([name, skill]) => [validate(Key, name, `skills.${name}`), resolve(name, skill)]),
  );
}

/** The skills of one run: its blueprint's prompts, and its worker's own under the terms that the blueprint adds. */
export class RunSkills {
  /** Those that it may use, whether or not this worker has them. */
  readonly names: string[];
  private readonly hooks: string[];
  private readonly resolved = new Map<string, Resolved>();

  constructor(
    own: ReadonlyMap<string, Resolved>,
    private readonly blueprint: Blueprint,
  ) {
    const declared = new Map(Object.entries(blueprint.skills ?? {}));
    this.hooks = Object.values(blueprint.hooks ?? {});
    this.names = [...new Set([...(blueprint.steps?.map(({ skill }) => skill) ?? declared.keys()), ...this.hooks])];
    for (const name of this.names) {
      const [theirs = {}, ours] = [declared.get(name), own.get(name)];
      // A blueprint can ask for an approval, and can't lift one.
      const approval = theirs.approval || ours?.approval;
      if (theirs.prompt) this.resolved.set(name, theirs);
      else if (ours) this.resolved.set(name, { ...ours, ...theirs, approval });
    }
  }

  get(name: string): Resolved | undefined {
    return this.resolved.get(name);
  }

  /** Those that a model may choose among. */
  get offered(): string[] {
    return this.names.filter((name) => !this.hooks.includes(name));
  }

  get needsModel(): boolean {
    const { steps, reflect } = this.blueprint;
    return !steps || reflect?.by === 'model' || [...this.resolved.values()].some(({ prompt }) => prompt);
  }

  /** Every skill, program and secret that the run needs and this worker lacks. */
  missing(secrets: Secrets, path: string | undefined): string[] {
    const skills = [...this.resolved.values()];
    const wanted = [...(this.blueprint.secrets ?? []), ...skills.flatMap((skill) => skill.secrets ?? [])];
    const all = [
      ...this.names.flatMap((name) => (this.get(name) ? [] : `the skill ${name}`)),
      ...this.hooks.flatMap((name) =>
        this.get(name)?.approval ? `a hook that needs no approval, as ${name} does` : [],
      ),
      ...skills.flatMap((skill) => (skill.command && lackOf(skill, path)) ?? []),
      ...wanted.flatMap((name) => (secrets.has(name) ? [] : `the secret ${name}`)),
    ];
    return [...new Set(all)];
  }

  /** It changes with the agent, the model, and the code or command line of any of these skills. */
  hash(agent: string, model: string | undefined): string {
    const skills = [...this.resolved].map(([name, skill]) => [name, { ...skill, run: skill.run?.toString() }] as const);
    return sha256(canonical({ agent, model, skills: Object.fromEntries(skills) }));
  }
}
