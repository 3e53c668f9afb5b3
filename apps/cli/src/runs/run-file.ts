import { randomBytes } from 'node:crypto';
import {
  Id,
  isError,
  ownPool,
  readChange,
  run,
  splitPrograms,
  ignoreError,
  validate,
  WakelineError,
} from '@wakeline/domain';
import type { Blueprint, RunChange, RunSummary, StartRunInput } from '@wakeline/domain';
import { readBlueprint, type Client } from '@wakeline/sdk';
import { SingleRunWorker } from '@wakeline/workflows';
import { createClient } from '../api/create-client.js';
import type { CommonFlags } from '../flags.js';
import { printNote } from '../output.js';
import { secretsFolderOf } from '../secrets/folder.js';
import { listenForStop } from '../signals.js';
import { createRunFolder } from './export.js';
import { resumeInstructionsOf } from './resume-hints.js';
import { RunReporter } from './run-reporter.js';
import { reportRunResult } from './run-result.js';
import { checkForAbandonedRuns, isRunOfBlueprint } from './unfinished.js';

/** Leaves room for a timestamp within an id's maximum length. */
const MAX_ID_PREFIX_CHARS = 100;

export interface RunFileFlags extends CommonFlags {
  id?: string;
  out?: string;
  debug?: boolean;
  ttlMs: number;
}

/**
 * `wakeline run FILE`: starts a run of a blueprint file, or resumes the run that `--id` names. This process is the
 * run's only worker, so the file's programs run on this machine, and their command lines never reach Wakeline.
 */
export async function runBlueprintFile(path: string, input: object, flags: RunFileFlags): Promise<void> {
  const { shared: definition, programs } = splitPrograms(await readBlueprint(path));
  const id = validate(Id, flags.id ?? generateRunId(definition.id), '--id');
  // The run gets a pool of its own, so that no shared worker claims it.
  const startInput = validate(run.commands.start.input, { ...input, blueprint: definition.id, pool: ownPool(id) });
  const client = createClient(flags);

  // A folder that can't be written should be found before any work is done.
  if (flags.out) await createRunFolder(id, flags.out);
  if (flags.id === undefined) await checkForAbandonedRuns(client, path, definition, startInput);

  const reporter = new RunReporter(id, flags);
  const existing = await client.runs.get(id).catch(ignoreError('not_found'));
  if (existing) {
    assertResumable(existing, definition, startInput);
    if (Object.keys(input).length > 0) await assertSameOptions(client, existing, startInput);
    reporter.reportResumed(existing);
  } else {
    // A `local` version never replaces a version that someone has published with `wakeline blueprint publish`.
    const { version } = await client.blueprints.publish(definition.id, { definition, local: true });
    await client.runs.start(id, { ...startInput, version });
  }

  const signal = listenForStop();
  if (!existing?.outcome) {
    const options = { skills: programs, secretsDir: secretsFolderOf(), ttlMs: flags.ttlMs, logger: reporter.logger };
    const worker = new SingleRunWorker(id, client, options, (reason) => reporter.reportOnHold(reason));
    await workUntilEnd({ id, path, resumedRevision: existing?.revision ?? 0 }, client, worker, reporter, signal);
  }
  await reportRunResult(client, id, path, flags, signal);
}

/** Returns an id such as `report-20260131-093000-4f2a`. */
function generateRunId(blueprintId: string): string {
  const isoSeconds = new Date().toISOString().replace(/\..*/, '');
  const timestamp = isoSeconds.replace(/[-:]/g, '').replace('T', '-');
  return `${blueprintId.slice(0, MAX_ID_PREFIX_CHARS)}-${timestamp}-${randomBytes(2).toString('hex')}`;
}

function assertResumable(existing: RunSummary, definition: Blueprint, startInput: StartRunInput): void {
  const { id, blueprint, pool } = existing;
  if (!blueprint) throw idTakenError(id, 'of a workflow; use another --id');
  if (pool !== startInput.pool) throw idTakenError(id, `for the workers of the pool ${pool}; use another --id`);
  if (!isRunOfBlueprint(existing, definition)) {
    const hint = `\`wakeline blueprint definition ${blueprint.id} --version ${blueprint.version}\` shows that`;
    throw idTakenError(id, `of a blueprint that differs from this file. ${hint}. For a new run, use another --id`);
  }
}

/** Starting a run again does nothing if the options are the same, and is refused if they differ. */
async function assertSameOptions(
  client: Client,
  { id, blueprint }: RunSummary,
  startInput: StartRunInput,
): Promise<void> {
  try {
    await client.runs.start(id, { ...startInput, version: blueprint?.version });
  } catch (error) {
    if (!isError(error, 'exists')) throw error;
    throw idTakenError(id, 'which was started with other options; give the same ones, or none');
  }
}

function idTakenError(id: string, detail: string): WakelineError {
  return new WakelineError('conflict', `There already is a run ${id}, ${detail}`, { reason: 'exists' });
}

/** Feeds the run's events, from its first, to the worker and the reporter, until the run ends or the signal aborts. */
async function workUntilEnd(
  { id, path, resumedRevision }: { id: string; path: string; resumedRevision: number },
  client: Client,
  worker: SingleRunWorker,
  reporter: RunReporter,
  signal: AbortSignal,
): Promise<void> {
  let hasEnded = false;
  try {
    for await (const { event } of client.follow({ kind: run.name, id, after: 0 }, { signal })) {
      const change = readChange(run.name, event) as RunChange;
      reporter.reportEvent(change, event, { isNew: event.revision > resumedRevision });
      worker.handleEvent(event);
      hasEnded = change.name === 'terminated';
      if (hasEnded) break;
    }
  } finally {
    // This note comes first, because all later steps need Wakeline, and an outage may be why the user gave up.
    if (!hasEnded) printNote(`run ${id} is unfinished; ${resumeInstructionsOf(path, id)}`);
    await worker.stop();
  }
}
