import { existsSync } from 'node:fs';
import { KINDS, type Kind } from '@wakeline/domain';
import type { BaseClient, CallOptions } from '@wakeline/sdk';
import type { Lease } from '@wakeline/worker';
import type { History, RecordedEvent } from './history.js';
import type { Random } from '../support/random.js';

/** A simulated user or worker. */
export interface Actor {
  name: string;
  /** The SDK's client, with its retries. Its only query is `list`, which takes no filter and may be out of date. */
  client: BaseClient;
  random: Random;
  /** Returns one of the few ids that all users are working on now. The set of ids changes as time passes. */
  recentId: (prefix: string) => string;
  /** Notes something that has happened outside Wakeline, for a kind's checks to find in `history.sideEffects`. */
  recordSideEffect: (effect: object) => void;
  pause: (ms: number, signal?: AbortSignal) => Promise<void>;
}

/** What a kind's `workload.samples.ts` exports, for the kind to join the simulation. */
export interface Workload {
  /** Does one thing that a user would do. It may throw any refusal. */
  act(user: Actor): Promise<unknown>;
  /** For a kind with a lease: how the worker loop finds and does its work. */
  work?: {
    isWaiting(summary: object): boolean;
    /** Returns undefined if the worker got no lease. */
    claim(
      worker: Actor,
      id: string,
      settings: { ttlMs: number; options: CallOptions },
    ): Promise<ClaimedJob | undefined>;
    /** The command that gives a lease back. By default it is `release`. */
    releaseVerb?: string;
  };
  /** The commands that are allowed to add an event under a lease that has ended. */
  verbsOfFormerHolders?: string[];
  /** Returns how an event breaks a promise of its kind, given its entity's earlier events. */
  checkEvent?(recorded: RecordedEvent, earlier: readonly RecordedEvent[]): string | undefined;
  /** Returns what is wrong with an entity once the faults are over and all work should be done. */
  checkSettled?(summary: object, events: readonly RecordedEvent[], history: History): string | undefined;
}

interface ClaimedJob {
  lease: string;
  run: (lease: Lease) => Promise<void>;
}

export type Workloads = Map<Kind, Workload>;

/** Imports the workload of each kind that has one. */
export async function loadWorkloads(): Promise<Workloads> {
  const workloads: Workloads = new Map();
  for (const kind of KINDS) {
    if (!existsSync(`libs/domain/src/kinds/${kind.name}/workload.samples.ts`)) continue;
    workloads.set(kind, (await import(`../../libs/domain/src/kinds/${kind.name}/workload.samples.ts`)) as Workload);
  }
  return workloads;
}
