// Only the `wakeline run FILE` command that started a run works on it. If that process ends, the run waits until the
// user runs the command again. These hints tell the user so.
import { ownPool, type RunSummary } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { isOtherLiveProcess, readLastClaim } from './last-claim.js';

const NEEDS_NO_SHELL_QUOTES = /^[\w./@+-]+$/;

/** Says how to resume an unfinished run of `wakeline run FILE`. There is no hint if its process seems to be alive. */
export async function resumeHintOf(client: Client, { id, pool, outcome }: RunSummary): Promise<string | undefined> {
  // `wakeline run FILE` gives each run a pool of its own, which no shared worker serves.
  const isRunOfFile = pool === ownPool(id);
  if (outcome || !isRunOfFile) return undefined;

  const claim = await readLastClaim(client, id);
  if (claim?.isOnThisHost && isOtherLiveProcess(claim.pid)) return undefined;

  // The process may have finished the run, and exited, since the caller read its summary.
  const latest = await client.runs.get(id);
  if (latest.outcome) return undefined;

  const instructions = resumeInstructionsOf('FILE', id);
  if (claim?.isOnThisHost) return `no process is running ${id}; ${instructions}`;
  if (latest.state === 'running') return undefined;
  return `if the command that ran ${id} has ended, ${instructions}`;
}

export function resumeInstructionsOf(path: string, id: string): string {
  return `resume it with \`${runCommandLineOf(path)} --id ${id}\`, or end it with \`wakeline run cancel ${id}\``;
}

/** The command line that runs a blueprint file, ready to be pasted into a shell. */
export function runCommandLineOf(path: string): string {
  return `wakeline run ${quoteForShell(path)}`;
}

function quoteForShell(word: string): string {
  if (NEEDS_NO_SHELL_QUOTES.test(word)) return word;
  const escaped = word.replaceAll("'", "'\\''");
  return `'${escaped}'`;
}
