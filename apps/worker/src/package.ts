// The entry point `wakeline/worker`. Every name here is public API.
export type { UnsavedReply } from '@wakeline/conversations';
export type { FailureReason, Provider } from '@wakeline/domain';
export { AgentError } from '@wakeline/worker';
export {
  Escalation,
  PermanentError,
  StepError,
  workflow,
  WorkflowTest,
  type ApprovalOptions,
  type ChildOptions,
  type StepContext,
  type StepOptions,
  type Stored,
  type Workflow,
  type WorkflowRun,
  type WorkflowTestOptions,
  type FunctionSkill,
  type Skill,
  type SkillCall,
  type SkillContext,
  type SkillFunction,
  type SkillHooks,
  type StepResult,
} from '@wakeline/workflows';
export type { WorkerOptions } from './options.js';
export { Worker, type WorkerStatus } from './worker.js';
