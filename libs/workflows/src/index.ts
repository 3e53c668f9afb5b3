// `@wakeline/workflows` is the part of a worker that executes runs. To follow a blueprint's run, begin at
// `runs/run-job.ts`. For a workflow's run, begin at `functions/workflow-job.ts`.
export { StepError, workflow } from './functions/workflow.js';
export type { ApprovalOptions, StepContext, StepOptions, Stored, Workflow, WorkflowRun } from './functions/workflow.js';
export { RunWorkSource, type RunOptions } from './runs/run-work-source.js';
export { SingleRunWorker } from './runs/single-run-worker.js';
export { Escalation, PermanentError } from './skills/run-failure.js';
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
