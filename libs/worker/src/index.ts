// What every feature of a worker builds on: the loop that finds, claims and holds work, and shared helpers.
export type { WorkerContext } from './context.js';
export { limitsOf, type LimitOptions } from './limits.js';
export { Lease, type LeaseCommands, type LeaseGrant } from './loop/lease.js';
export { pollAll, repeat, warnOf } from './loop/polling.js';
export { WorkLoop } from './loop/work-loop.js';
export type { Candidate, Claim, Job, WorkSource } from './loop/work-source.js';
export { decodeKey, flawOfKey, KEY_HELP, KEY_NAMES, KEY_OF, MAX_KEY_BYTES, type KeyName } from './secrets/keys.js';
export { withoutSecrets } from './secrets/redactor.js';
export { readKeyFile, Secrets, type SecretOptions } from './secrets/secrets.js';
export { AgentError } from './support/agent-error.js';
export { elapsedMs, logError, warningsOnly } from './support/logging.js';
export { outboundFetch } from './support/outbound-fetch.js';
export { runCommand, wordsOf, type CommandLine } from './support/run-command.js';
export { sha256 } from './support/sha256.js';
