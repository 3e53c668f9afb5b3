import { hash } from 'node:crypto';
import { canonicalJson, ownPool, WakelineError } from '@wakeline/domain';
import type { Blueprint, RunSummary, StartRunInput } from '@wakeline/domain';
import { sleep, type Client } from '@wakeline/sdk';
import { printNote } from '../output.js';
import { isOtherLiveProcess, readLastClaim, readLastEventData } from './last-claim.js';
import { resumeInstructionsOf } from './resume-hints.js';

const UNFINISHED_STATES = ['running', 'queued', 'waiting'] as const;
const POLL_INTERVAL_MS = 250;
/** The time, beyond a lease's TTL, that Wakeline may need to expire the lease. */
const EXPIRY_DELAY_MS = 2000;

/**
 * Runs before `wakeline run FILE` starts a new run. It warns of the caller's abandoned runs of the same blueprint: runs
 * that are unfinished and whose process is gone. It throws if one of them also has the same version and options,
 * because the new run would repeat that run's finished steps.
 */
export async function checkForAbandonedRuns(
  client: Client,
  path: string,
  definition: Blueprint,
  input: StartRunInput,
): Promise<void> {
  const unfinishedRuns = await listOwnUnfinishedRuns(client, definition.id);
  const isAbandonedByIndex = await Promise.all(unfinishedRuns.map((summary) => isAbandoned(client, summary)));
  const abandonedRuns = unfinishedRuns.filter((_, index) => isAbandonedByIndex[index]);

  for (const summary of abandonedRuns) {
    const { id, step } = summary;
    const status = `run ${id} is unfinished${step ? `, at step ${step}` : ''}`;
    if (!isRunOfBlueprint(summary, definition)) {
      printNote(`${status}, and is of another version of the blueprint; end it with \`wakeline run cancel ${id}\``);
    } else if (await hasSameOptions(client, summary, definition, input)) {
      const message = `The ${status}; ${resumeInstructionsOf(path, id)}. To start another beside it, give a new --id`;
      throw new WakelineError('conflict', message, { reason: 'unfinished_run' });
    } else {
      printNote(`${status}, with other options; ${resumeInstructionsOf(path, id)}`);
    }
  }
}

/**
 * Whether a stored run is of exactly this definition. The stored version may have been read without `asTyped`, which
 * holds the original spellings of the file's numbers, so both forms count.
 */
export function isRunOfBlueprint({ blueprint }: RunSummary, definition: Blueprint): boolean {
  const forms = [definition, { ...definition, asTyped: undefined }];
  return forms.some((form) => hash('sha256', canonicalJson(form)) === blueprint?.hash);
}

/** Lists the unfinished runs of a blueprint that the caller started with `wakeline run FILE`. */
async function listOwnUnfinishedRuns(client: Client, blueprint: string): Promise<RunSummary[]> {
  const { name: caller } = await client.identity();
  const runsById = new Map<string, RunSummary>();
  // The states are listed one after another, so a run that goes from `running` to `queued` meanwhile is not missed.
  for (const state of UNFINISHED_STATES) {
    const { items } = await client.runs.list({ blueprint, state });
    for (const summary of items) {
      // Only a run of `wakeline run FILE` has a pool of its own.
      if (summary.pool === ownPool(summary.id) && summary.startedBy === caller) runsById.set(summary.id, summary);
    }
  }
  return [...runsById.values()];
}

async function isAbandoned(client: Client, { id, state, requeued }: RunSummary): Promise<boolean> {
  // While a run is queued, `requeued` says why its last lease ended.
  const wasReleasedByWorker = requeued === 'report' || requeued === 'between_steps';
  if (wasReleasedByWorker) return true;

  const claim = await readLastClaim(client, id);
  // A run that no process has claimed has done nothing that could be repeated.
  if (!claim) return false;
  if (claim.isOnThisHost) return requeued === 'lease_expired' || !isOtherLiveProcess(claim.pid);
  if (state !== 'running') return true;
  return waitToSeeLeaseExpire(client, id, claim.ttlMs);
}

/** Only its lease shows whether a process on another machine is alive. Returns whether the lease expired. */
async function waitToSeeLeaseExpire(client: Client, id: string, ttlMs: number): Promise<boolean> {
  const waitMs = ttlMs + EXPIRY_DELAY_MS;
  printNote(`run ${id} is held from another machine; waiting up to ${waitMs} ms to see if it continues`);

  const deadlineMs = performance.now() + waitMs;
  while (performance.now() < deadlineMs) {
    const { state } = await client.runs.get(id);
    if (state !== 'running') return state === 'queued';
    await sleep(POLL_INTERVAL_MS);
  }
  return false;
}

async function hasSameOptions(
  client: Client,
  existing: RunSummary,
  definition: Blueprint,
  input: StartRunInput,
): Promise<boolean> {
  // A run with `--from` inherits the options that it isn't given, so only the run that it starts from is compared.
  if (input.from) return existing.from?.run === input.from;

  const initialized = await readLastEventData(client, existing.id, 'initialized');
  return (
    existing.goal === (input.goal ?? definition.goal) &&
    existing.agent === (input.agent ?? definition.agent ?? definition.id) &&
    // `rcId` is the run's release id, which defaults to the run's own id.
    existing.rcId === (input.rcId ?? existing.id) &&
    canonicalJson(JSON.parse(initialized?.context ?? '{}')) === canonicalJson(input.context ?? {})
  );
}
