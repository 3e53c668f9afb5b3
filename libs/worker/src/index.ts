// What every feature of a worker builds on: the loop that finds, claims and holds work, and shared helpers.
export type { WorkerContext } from './context.js';
export { resolveWorkerLimits, type LimitOptions } from './limits.js';
export { Lease, type LeaseCommands, type LeaseGrant } from './loop/lease.js';
export { pollAllPages, repeatUntilAborted, createFailureReporter } from './loop/polling.js';
export { WorkLoop } from './loop/work-loop.js';
export type { WorkCandidate, ClaimResult, Job, WorkSource } from './loop/work-source.js';
export {
  decodeKey,
  whyKeyIsInvalid,
  KEY_HELP,
  KEY_NAMES,
  KEY_NAME_BY_PROVIDER,
  MAX_KEY_BYTES,
  type KeyName,
} from './secrets/keys.js';
export { createRedactor } from './secrets/redactor.js';
export { readKeyFile, Secrets, type SecretOptions } from './secrets/secrets.js';
export { AgentError } from './support/agent-error.js';
export { elapsedMs, logAgentError, createWarningsOnlyLogger } from './support/logging.js';
export { outboundFetch, outboundRequest } from './support/outbound-fetch.js';
export { runCommandLine, argvOf, type CommandLine } from './support/run-command.js';
export { sha256 } from './support/sha256.js';
