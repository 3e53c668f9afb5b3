import { allStepsOf, canonicalJson, type Blueprint } from '@wakeline/domain';
import { sha256, type Secrets } from '@wakeline/worker';
import { findMissingProgram } from './find-missing-program.js';
import type { NormalizedSkill } from './normalize-skills.js';

/**
 * The skills that one run can use. A prompt may come from the run's blueprint. Every other skill comes from the worker,
 * and the blueprint can only change its settings, such as its retries.
 */
export class RunSkills {
  /** The names of all skills that the run may use, including any that this worker lacks. */
  readonly names: string[];
  /** The names of the skills that a model may choose among when it plans. */
  readonly plannableNames: string[];
  private readonly hookNames: string[];
  private readonly skillsByName = new Map<string, NormalizedSkill>();

  constructor(
    workerSkills: ReadonlyMap<string, NormalizedSkill>,
    private readonly blueprint: Blueprint,
  ) {
    const blueprintSkills = new Map(Object.entries(blueprint.skills ?? {}));
    // A blueprint with no steps lets a model plan with any skill that it declares.
    const declaredNames = blueprint.steps ? [] : [...blueprintSkills.keys()];
    const namesInSteps = allStepsOf(blueprint).flatMap(({ skill }) => skill ?? []);
    this.hookNames = Object.values(blueprint.hooks ?? {});
    this.plannableNames = declaredNames.filter((name) => !this.hookNames.includes(name));
    this.names = [...new Set([...declaredNames, ...namesInSteps, ...this.hookNames])];

    for (const name of this.names) {
      const fromBlueprint = blueprintSkills.get(name) ?? {};
      const fromWorker = workerSkills.get(name);
      if (fromBlueprint.prompt) {
        this.skillsByName.set(name, fromBlueprint);
      } else if (fromWorker) {
        // A blueprint can require an approval, but can't lift an approval that the worker requires.
        const approval = fromBlueprint.approval || fromWorker.approval;
        this.skillsByName.set(name, { ...fromWorker, ...fromBlueprint, approval });
      }
    }
  }

  /** `name` is undefined for a step that has no skill. */
  get(name: string | undefined): NormalizedSkill | undefined {
    return name === undefined ? undefined : this.skillsByName.get(name);
  }

  /** Whether a model must plan the run, judge the run, or answer a skill's prompt. */
  get needsModel(): boolean {
    const { steps, reflect } = this.blueprint;
    return !steps || reflect?.by === 'model' || [...this.skillsByName.values()].some(({ prompt }) => prompt);
  }

  /** Names all that the run needs and this worker lacks, as phrases such as "the skill deploy". */
  listMissing(secrets: Secrets, pathVariable: string | undefined): string[] {
    const skills = [...this.skillsByName.values()];
    const programs = skills.filter(({ command }) => command);
    const secretNames = [...(this.blueprint.secrets ?? []), ...skills.flatMap((skill) => skill.secrets ?? [])];

    const missing = [
      ...this.names.filter((name) => !this.get(name)).map((name) => `the skill ${name}`),
      // A hook can't wait for a person.
      ...this.hookNames
        .filter((name) => this.get(name)?.approval)
        .map((name) => `a hook that needs no approval, in place of ${name}`),
      ...programs.flatMap((program) => findMissingProgram(program, pathVariable) ?? []),
      ...secretNames.filter((name) => !secrets.has(name)).map((name) => `the secret ${name}`),
    ];
    return [...new Set(missing)];
  }

  /**
   * A hash for the run's provenance. It changes with the agent's id, the model, and any skill's code or command line.
   */
  hashAgent(agent: string, model: string | undefined): string {
    const skills = [...this.skillsByName].map(
      ([name, skill]) => [name, { ...skill, run: skill.run?.toString() }] as const,
    );
    return sha256(canonicalJson({ agent, model, skills: Object.fromEntries(skills) }));
  }
}
