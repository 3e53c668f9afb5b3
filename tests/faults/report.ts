import type { Operation, Violation } from './history.js';

export interface Round {
  kinds: string[];
  beganMs: number;
  /** When the last of its faults was undone. */
  undoneMs: number;
  /** When every service was ready, and a new command had reached both views through each gateway. */
  recoveredMs: number;
}

const SHOWN = 3;

export function seconds(ms: number): number {
  return Number((ms / 1000).toFixed(1));
}

/** The longest time within a round in which no client got an event stored. */
function longestSilenceMs({ beganMs, recoveredMs }: Round, storedAtMs: number[]): number {
  const times = [beganMs, ...storedAtMs.filter((time) => time > beganMs && time < recoveredMs), recoveredMs];
  return times.reduce((most, time, index) => Math.max(most, time - (times[index - 1] ?? time)), 0);
}

/** Times are from the rounds in which a fault came alone, so that they are its own. */
export function printRounds(rounds: Round[], operations: Operation[]): void {
  const storedAtMs = operations.flatMap(({ answer, endedMs }) =>
    answer.is === 'acknowledged' && answer.eventId ? [endedMs] : [],
  );
  const spread = (values: number[]): string => {
    const sorted = values.toSorted((a, b) => a - b);
    return sorted.length > 0
      ? [sorted[sorted.length >> 1], sorted.at(-1)].map((ms) => seconds(ms ?? 0)).join(' / ')
      : '';
  };
  const row = (count: number, timed: Round[]): object => ({
    count,
    'recovery, s (median / most)': spread(timed.map(({ undoneMs, recoveredMs }) => recoveredMs - undoneMs)),
    'no write, s (median / most)': spread(timed.map((round) => longestSilenceMs(round, storedAtMs))),
  });
  const all = rounds.flatMap(({ kinds }) => kinds);
  const rows = [...new Set(all)].sort().map((kind) => {
    const alone = rounds.filter(({ kinds }) => kinds.join() === kind);
    return [kind, row(all.filter((other) => other === kind).length, alone)] as const;
  });
  const pairs = rounds.filter(({ kinds }) => kinds.length > 1);
  console.table({ ...Object.fromEntries(rows), 'of those, two at once': row(2 * pairs.length, pairs) });
}

export function printViolations(violations: Violation[]): void {
  for (const rule of new Set(violations.map((violation) => violation.rule))) {
    const broken = violations.filter((violation) => violation.rule === rule);
    console.log(`  ${rule}: ${broken.length}`);
    for (const { detail } of broken.slice(0, SHOWN)) console.log(`    ${detail}`);
  }
}
