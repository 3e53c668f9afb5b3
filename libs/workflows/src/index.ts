export { OwnWorker } from './runs/own-worker.js';
export { Runs, type RunOptions } from './runs/runs.js';
export {
  Escalation,
  type FunctionSkill,
  type Skill,
  type SkillCall,
  type SkillContext,
  type SkillFunction,
  type SkillHooks,
  type StepResult,
} from './skills/skill.js';
