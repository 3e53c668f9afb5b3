// `@wakeline/workflows` is the part of a worker that executes runs. `engine/execution.ts` runs the steps and waits of
// every run. `blueprints/blueprint-job.ts` gives it a blueprint's steps, and `functions/workflow-job.ts` a function.
export { StepError, workflow } from './functions/workflow.js';
export type {
  ApprovalOptions,
  ChildOptions,
  StepContext,
  StepOptions,
  Stored,
  Workflow,
  WorkflowRun,
} from './functions/workflow.js';
export { RunWorkSource, type RunOptions } from './runs/run-work-source.js';
export { SingleRunWorker } from './runs/single-run-worker.js';
export { Escalation, PermanentError } from './engine/run-failure.js';
export type {
  FunctionSkill,
  Skill,
  SkillCall,
  SkillContext,
  SkillFunction,
  SkillHooks,
  StepResult,
} from './skills/skill.js';
export { WorkflowTest, type WorkflowTestOptions } from './testing/workflow-test.js';
