import type { Succession, Violation } from '../history.js';

/**
 * Checks that the program of a holder that was cut off never ran at the same time as its successor's program, and that
 * the successor had a higher fence. Both copies append to one file, so the file's order is the order in which they
 * worked, and no clock is needed.
 */
export function checkSuccessions(successions: readonly Succession[]): Violation[] {
  return successions.flatMap((succession) => findViolation(succession) ?? []);
}

function findViolation({ id, ticks }: Succession): Violation | undefined {
  const takeoverIndex = ticks.findIndex(({ copy }) => copy === 'successor');
  const successorTick = ticks[takeoverIndex];
  const holderTick = ticks[takeoverIndex - 1];
  if (!successorTick || !holderTick) return { rule: 'no succession', detail: `${id}: its copies did not run in turn` };

  const lateWrites = ticks.slice(takeoverIndex).filter(({ copy }) => copy === 'holder').length;
  if (lateWrites > 0) {
    return {
      rule: 'two copies at once',
      detail: `${id}: the holder wrote ${lateWrites} times after its successor began`,
    };
  }
  if (successorTick.fence <= holderTick.fence) {
    return { rule: 'fence did not rise', detail: `${id}: ${holderTick.fence} was followed by ${successorTick.fence}` };
  }
  return undefined;
}
