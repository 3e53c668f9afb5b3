export type { FailureReason, Provider } from '@wakeline/domain';
export { AgentError } from './agent-error.js';
export type { WorkerOptions } from './options.js';
export type { UnsavedReply } from './turns/saver.js';
export { Worker, type WorkerStatus } from './worker.js';
