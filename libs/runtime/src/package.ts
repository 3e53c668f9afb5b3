export type { FailureReason, Provider } from '@wakeline/domain';
export { AgentError } from './agent-error.js';
export type { WorkerOptions } from './options.js';
export { Escalation, type FunctionSkill, type Skill, type SkillCall } from './skills/skill.js';
export type { SkillContext, SkillFunction, SkillHooks, StepResult } from './skills/skill.js';
export type { UnsavedReply } from './turns/saver.js';
export { Worker, type WorkerStatus } from './worker.js';
