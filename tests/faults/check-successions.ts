import type { Succession, Violation } from './history.js';

/** The copies append to one file, so its order is the order in which they worked, and no clock is needed. */
export function checkSuccessions(successions: readonly Succession[]): Violation[] {
  return successions.flatMap(({ id, ticks }) => {
    const handover = ticks.findIndex(({ copy }) => copy === 'successor');
    const first = ticks[handover];
    const last = ticks[handover - 1];
    if (!first || !last) return { rule: 'no succession', detail: `${id}: its copies did not run in turn` };
    const late = ticks.slice(handover).filter(({ copy }) => copy === 'holder').length;
    if (late > 0)
      return { rule: 'two copies at once', detail: `${id}: the holder wrote ${late} times after its successor began` };
    if (first.fence <= last.fence)
      return { rule: 'fence did not rise', detail: `${id}: ${last.fence} was followed by ${first.fence}` };
    return [];
  });
}
