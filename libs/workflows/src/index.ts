// `@wakeline/workflows` is the part of a worker that executes runs. To follow one run, begin at `runs/run-job.ts`.
export { RunWorkSource, type RunOptions } from './runs/run-work-source.js';
export { OwnWorker } from './runs/single-run-worker.js';
export { Escalation } from './skills/run-failure.js';
export type {
  FunctionSkill,
  Skill,
  SkillCall,
  SkillContext,
  SkillFunction,
  SkillHooks,
  StepResult,
} from './skills/skill.js';
