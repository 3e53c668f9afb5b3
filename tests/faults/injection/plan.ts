import assert from 'node:assert/strict';
import type { Log } from '@wakeline/log';
import { Random } from '../../support/random.js';
import type { Cluster } from '../cluster/cluster.js';
import { LEADER_PARTITION, listFaults, type Fault } from './faults.js';

const LONG_FAULT_CHANCE = 0.15;
const PAIRING_CHANCE = 0.25;
const BRIEF_FAULT_MS = { min: 300, max: 4000 };
/** A long fault outlasts every timeout. */
const LONG_FAULT_MS = { min: 11_000, max: 17_000 };

/** The flags of `npm run test:faults` that shape the plan. */
export interface PlanOptions {
  /** Each kind of fault once. */
  short?: true;
  seed: string;
  /** How many faults to plan. */
  faults: number;
  /** One duration for every fault, in milliseconds. */
  lasting?: number;
  /** Only faults whose kind contains this text. */
  only?: string;
}

/** One fault, or two that are injected at once. */
export type Round = { fault: Fault; durationMs: number }[];

/** Decides which faults the suite injects, in which order and for how long. The same seed gives the same plan. */
export function planRounds(cluster: Cluster, log: Log, options: PlanOptions): Round[] {
  const random = new Random(options.seed);
  const rounds: Round[] = [];

  for (const fault of drawFaults(cluster, log, options, random)) {
    const drawnMs = drawDurationMs(fault, options, random);
    const planned = { fault, durationMs: options.lasting ?? drawnMs };

    // A short run pairs all the faults that it can, to save time.
    const candidates = options.short ? rounds : rounds.slice(-1);
    const openRound = candidates.find((round) => mayJoin(round, fault));
    if (openRound && (options.short || random.chance(PAIRING_CHANCE))) openRound.push(planned);
    else rounds.push([planned]);
  }
  return rounds;
}

/** Shuffles the whole list again and again, so that every fault comes once before any comes twice. */
function drawFaults(cluster: Cluster, log: Log, options: PlanOptions, random: Random): Fault[] {
  const shuffleFaults = (): Fault[] =>
    random.shuffle(listFaults(cluster, log, random)).filter(({ kind }) => kind.includes(options.only ?? ''));

  const faults = shuffleFaults();
  assert(faults.length > 0, `No fault has "${options.only}" in its name`);
  if (options.short) {
    const onePerKind = new Map(faults.map((fault) => [fault.kind, fault]));
    return [...onePerKind.values()].slice(0, options.faults);
  }

  while (faults.length < options.faults) faults.push(...shuffleFaults());
  return faults.slice(0, options.faults);
}

function drawDurationMs(fault: Fault, options: PlanOptions, random: Random): number {
  // Only a long partition of the leader leads to two leaders at once, so even a short run has that one long fault.
  const isLong = options.short ? fault.kind === LEADER_PARTITION : random.chance(LONG_FAULT_CHANCE);
  const { min, max } = isLong ? LONG_FAULT_MS : BRIEF_FAULT_MS;
  return random.between(min, max);
}

function mayJoin(round: Round, { component }: Fault): boolean {
  if (round.length !== 1) return false;
  const otherComponent = round[0]?.fault.component;
  return component !== undefined && otherComponent !== undefined && component !== otherComponent;
}
