// Helpers for the lines that a worker writes to its service log.
import type { Logger } from '@wakeline/sdk';
import type { AgentError } from './agent-error.js';

/** Logs a conversation's error with its stack and its cause's stack, which the message for the user leaves out. */
export function logError(logger: Logger, conversation: string, operation: string, error: AgentError): void {
  logger.error({ conversation, operation, reason: error.reason, err: error }, `failed to ${operation}`);
}

/**
 * Creates the logger for an agent that a worker holds. It drops `info` lines, because the agent's transitions are in
 * the event log anyway. It turns errors into warnings, because an agent's error is not an error of the worker.
 */
export function warningsOnly(logger: Logger): Logger {
  return { info: () => undefined, warn: logger.warn.bind(logger), error: logger.warn.bind(logger) };
}

/** The whole milliseconds since a reading of `performance.now()`. */
export function elapsedMs(startedMs: number): number {
  return Math.round(performance.now() - startedMs);
}
