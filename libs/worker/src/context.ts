import type { Client, Logger } from '@wakeline/sdk';
import type { AgentError } from './support/agent-error.js';
import type { Limits } from './limits.js';

/** What every part of one worker shares. */
export interface WorkerContext {
  client: Client;
  limits: Limits;
  logger: Logger;
}

/** With its stack and its cause's, which the message for the user leaves out. */
export function logError(logger: Logger, conversation: string, operation: string, err: AgentError): void {
  logger.error({ conversation, operation, reason: err.reason, err }, `failed to ${operation}`);
}

/** For an agent that a worker holds: its moves are in the log, and its errors are not the worker's. */
export function warningsOnly(logger: Logger): Logger {
  return { info: () => undefined, warn: logger.warn.bind(logger), error: logger.warn.bind(logger) };
}

export function elapsedMs(sinceMs: number): number {
  return Math.round(performance.now() - sinceMs);
}
