import assert from 'node:assert/strict';
import type { Log } from '@wakeline/log';
import type { Cluster } from './cluster.js';
import { allFaults, SPLIT, type Fault } from './faults.js';
import { Random } from '../support/random.js';

export interface PlanOptions {
  short?: true;
  seed: string;
  faults: number;
  lasting?: number;
  only?: string;
}

/** Rounds of one fault, or of two at once. Most are brief; some outlast every timeout. */
export function plan(cluster: Cluster, log: Log, options: PlanOptions): { fault: Fault; forMs: number }[][] {
  const random = new Random(options.seed);
  const deck = (): Fault[] =>
    random.shuffle(allFaults(cluster, log, random)).filter(({ kind }) => kind.includes(options.only ?? ''));
  const faults = options.short ? [...new Map(deck().map((fault) => [fault.kind, fault])).values()] : deck();
  assert(faults.length > 0, `No fault has "${options.only}" in its name`);
  while (!options.short && faults.length < options.faults) faults.push(...deck());
  const rounds: ReturnType<typeof plan> = [];
  for (const fault of faults.slice(0, options.faults)) {
    // Only a long cut of the leader has two leaders at once, so the short form has that one too.
    const long = options.short ? fault.kind === SPLIT : random.next() < 0.15;
    const drawn = long ? random.between(11_000, 17_000) : random.between(300, 4000);
    const forMs = options.lasting ?? drawn;
    const fits = ([first, second]: (typeof rounds)[number]): unknown =>
      first?.fault.part && fault.part && first.fault.part !== fault.part && !second;
    // The short form pairs all that it can, to save time.
    const open = (options.short ? rounds : rounds.slice(-1)).find(fits);
    if (open && (options.short || random.next() < 0.25)) open.push({ fault, forMs });
    else rounds.push([{ fault, forMs }]);
  }
  return rounds;
}
