import { hash } from 'node:crypto';
import { hostname } from 'node:os';
import { canonical, eventType, ownPool, run, WakelineError } from '@wakeline/domain';
import type { Blueprint, RunData, RunSummary, Start } from '@wakeline/domain';
import { pause, type Client } from '@wakeline/sdk';
import { note } from '../output.js';

const UNFINISHED = ['running', 'queued', 'waiting'] as const;
const POLL_MS = 250;
/** How long after its term a silent lease may take to end. */
const EXPIRY_DELAY_MS = 2000;

export function howToResume(path: string, id: string): string {
  return `go on with \`${runCommand(path)} --id ${id}\`, or end it with \`wakeline run cancel ${id}\``;
}

/** How to go on with an unfinished run of `wakeline run FILE`, unless its process is known to be alive. */
export async function resumeHint(client: Client, { id, pool, outcome }: RunSummary): Promise<string | undefined> {
  if (outcome || pool !== ownPool(id)) return undefined;
  const claim = await lastEvent(client, id, 'claimed');
  const [host, pid] = claim?.worker.split(':') ?? [];
  const isHere = host === hostname();
  if (isHere && isAnotherProcess(Number(pid))) return undefined;
  // The process may have finished the run, and ended, since the caller's summary was made.
  const latest = await client.runs.get(id);
  if (latest.outcome) return undefined;
  if (isHere) return `no process is running ${id}; ${howToResume('FILE', id)}`;
  if (latest.state === 'running') return undefined;
  return `if the command that ran ${id} has ended, ${howToResume('FILE', id)}`;
}

/** The command line that runs a file, as a shell reads it. */
export function runCommand(path: string): string {
  return `wakeline run ${/^[\w./@+-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`}`;
}

/** Whether a stored run is of this blueprint. The stored version may have been read without its spellings. */
export function isRunOf({ blueprint }: RunSummary, definition: Blueprint): boolean {
  const readings = [definition, { ...definition, asTyped: undefined }];
  return readings.some((reading) => hash('sha256', canonical(reading)) === blueprint.hash);
}

/**
 * Names the caller's runs of this blueprint that have lost their process. It throws if one of them is the very run
 * that is asked for, whose finished steps a new run would repeat.
 */
export async function checkUnfinished(
  client: Client,
  path: string,
  definition: Blueprint,
  input: Start,
): Promise<void> {
  const runs = await ownUnfinishedRuns(client, definition.id);
  const abandoned = await Promise.all(runs.map((summary) => isAbandoned(client, summary)));
  for (const summary of runs.filter((_, index) => abandoned[index])) {
    const { id, step } = summary;
    const unfinished = `run ${id} is unfinished${step ? `, at step ${step}` : ''}`;
    if (!isRunOf(summary, definition)) {
      note(`${unfinished}, and is of another version of the blueprint; end it with \`wakeline run cancel ${id}\``);
    } else if (await hasSameOptions(client, summary, definition, input)) {
      const detail = `The ${unfinished}; ${howToResume(path, id)}. To start another beside it, give a new --id`;
      throw new WakelineError('conflict', detail, { reason: 'unfinished_run' });
    } else {
      note(`${unfinished}, with other options; ${howToResume(path, id)}`);
    }
  }
}

async function ownUnfinishedRuns(client: Client, blueprint: string): Promise<RunSummary[]> {
  const { name: caller } = await client.identity();
  const runs = new Map<string, RunSummary>();
  // One list after another, so that a run whose lease ends meanwhile is still in one of them.
  for (const state of UNFINISHED) {
    for (const summary of (await client.runs.list({ blueprint, state })).items) {
      if (summary.pool === ownPool(summary.id) && summary.startedBy === caller) runs.set(summary.id, summary);
    }
  }
  return [...runs.values()];
}

async function isAbandoned(client: Client, { id, state, requeued }: RunSummary): Promise<boolean> {
  if (requeued === 'report' || requeued === 'between_steps') return true;
  const claim = await lastEvent(client, id, 'claimed');
  // A run that no process has claimed has done nothing that could be repeated.
  if (!claim) return false;
  const [host, pid] = claim.worker.split(':');
  if (host === hostname()) return requeued === 'lease_expired' || !isAnotherProcess(Number(pid));
  return state !== 'running' || losesLease(client, id, claim.ttlMs);
}

function isAnotherProcess(pid: number): boolean {
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Only its lease tells whether a process on another machine is alive. */
async function losesLease(client: Client, id: string, ttlMs: number): Promise<boolean> {
  note(`run ${id} is held from another machine; waiting up to ${ttlMs + EXPIRY_DELAY_MS} ms to see if it goes on`);
  const untilMs = performance.now() + ttlMs + EXPIRY_DELAY_MS;
  while (performance.now() < untilMs) {
    const { state } = await client.runs.get(id);
    if (state !== 'running') return state === 'queued';
    await pause(POLL_MS);
  }
  return false;
}

async function hasSameOptions(
  client: Client,
  known: RunSummary,
  definition: Blueprint,
  input: Start,
): Promise<boolean> {
  // A repeat takes what it isn't given from the run that it repeats.
  if (input.from) return known.from?.run === input.from;
  const started = await lastEvent(client, known.id, 'initialized');
  return (
    known.goal === (input.goal ?? definition.goal) &&
    known.agent === (input.agent ?? definition.agent ?? definition.id) &&
    known.rcId === (input.rcId ?? known.id) &&
    canonical(JSON.parse(started?.context ?? '{}')) === canonical(input.context ?? {})
  );
}

async function lastEvent<Name extends 'initialized' | 'claimed'>(
  client: Client,
  id: string,
  name: Name,
): Promise<RunData<Name> | undefined> {
  const { items } = await client.runs.events(id, { type: eventType(run.name, name), newestFirst: true, limit: 1 });
  return items[0]?.event.data as RunData<Name> | undefined;
}
