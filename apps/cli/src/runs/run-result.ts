import { constants } from 'node:os';
import type { RunSummary } from '@wakeline/domain';
import { outputOf, type Client } from '@wakeline/sdk';
import { printJson, printNote, sanitizeText } from '../output.js';
import { writeRunFiles } from './export.js';
import { runCommandLineOf } from './resume-hints.js';

/** As in a shell, a command that a signal has stopped exits with this plus the signal's number. */
const SIGNAL_EXIT_CODE_BASE = 128;

const MISSING_MODEL_ADVICE =
  "this command is the run's worker, so the flags of `wakeline dev` don't reach it; " +
  'for a local server, set WAKELINE_PROVIDER=openai-compatible, WAKELINE_MODEL and WAKELINE_OPENAI_URL in this shell';

/**
 * The last part of `wakeline run FILE`, once the run has ended or `stopSignal` has interrupted it. Writes the run's
 * files, sets the exit code, and prints the last step's output on stdout and the run's outcome on stderr.
 */
export async function reportRunResult(
  client: Client,
  id: string,
  blueprintPath: string,
  flags: { json?: boolean; out?: string },
  stopSignal: AbortSignal,
): Promise<void> {
  // A user who has asked to stop should not have to wait out an outage.
  const callOptions = stopSignal.aborted ? { retryMs: 0 } : {};
  // The summary is read no earlier than the run's last event, because the view of runs may lag behind that event.
  const events = await client.runs.events(id, { newestFirst: true, limit: 1 }, callOptions);
  const summary = await client.runs.get(id, { minPosition: events.items[0]?.position }, callOptions);
  const { dir } = await writeRunFiles(client, id, flags.out, callOptions);
  // This query waits until the view has the run's memories, so that the user's next command finds them.
  await client.memories.list({ limit: 1 }, { retryMs: 0 }).catch(() => undefined);

  const hasSucceeded = summary.outcome === 'succeeded';
  const trace = hasSucceeded ? await client.runs.trace(id, { newestFirst: true, limit: 1 }) : undefined;
  const lastAttempt = trace?.items[0];
  // The summary has no room for a large output.
  const output = summary.output ?? (lastAttempt && outputOf(lastAttempt));

  if (!summary.outcome) {
    process.exitCode = SIGNAL_EXIT_CODE_BASE + constants.signals[stopSignal.reason as NodeJS.Signals];
  } else if (!hasSucceeded) {
    process.exitCode = 1;
  }
  if (flags.json) return printJson({ ...summary, output, out: dir });

  if (output !== undefined && output !== '') printOutput(output);
  else if (lastAttempt) printNote(`its last step, ${lastAttempt.step}, gave no output`);
  printOutcome(summary, blueprintPath, dir);
}

function printOutput(output: unknown): void {
  const text = typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  const finalNewline = text.endsWith('\n') ? '' : '\n';
  process.stdout.write((process.stdout.isTTY ? sanitizeText(text) : text) + finalNewline);
}

function printOutcome({ id, outcome, error }: RunSummary, blueprintPath: string, filesDir: string): void {
  const failure = outcome === 'failed' ? error : undefined;
  if (failure) {
    const where = failure.step ? `step ${failure.step}` : `phase ${failure.phase}`;
    printNote(`${where}: ${failure.message}`);
  }

  // A worker that has no usable model lists "a model (<why>)" among the things that the run is missing.
  const lacksModel = error?.reason === 'missing' && error.message.includes('a model (');
  if (lacksModel) printNote(MISSING_MODEL_ADVICE);

  if (outcome) {
    printNote(`run ${id} ${outcome === 'cancelled' ? 'was cancelled' : outcome}; its files are in ${filesDir}`);
  } else printNote(`its files so far are in ${filesDir}`);

  if (failure?.step) {
    printNote(`to run it again from ${failure.step}: \`${runCommandLineOf(blueprintPath)} --from ${id}\``);
  }
}
