import type { Logger } from '@wakeline/sdk';
import { pino } from 'pino';
import { relayNote, stderrRelay } from '../output-relay.js';

/**
 * Creates the logger for the agent that `exec` or `work` runs. With `--json` it writes all of the agent's structured
 * lines to stderr. Otherwise it prints only warnings and errors, as plain notes.
 */
export function createAgentLogger(agentId: string, { json, isQuiet }: { json?: boolean; isQuiet?: boolean }): Logger {
  if (json) return pino({}, { write: (line) => void stderrRelay.write(line) });

  function printProblem({ error }: { error?: string }, message: string): void {
    if (isQuiet) return;
    const cause = error ? `: ${error}` : '';
    // The SDK begins each of an agent's log messages with "lifecycle: ", which a note does not need.
    relayNote(`${agentId} ${message.replace('lifecycle: ', '')}${cause}`);
  }

  return {
    info: () => undefined,
    warn: printProblem,
    error(fields, message) {
      // An error such as "failed to start agent" also fails the agent, whose reason then says the same.
      if (!message.includes('failed to')) printProblem(fields, message);
    },
  };
}
