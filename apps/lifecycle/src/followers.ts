import { positionOf, type Entity } from '@wakeline/log';
import type { Facts } from './facts.js';
import type { Proposal, Task } from './task.js';

/** Fewer cost the server less one by one than as a batch. */
const FEWEST = 3;
/** Well inside the 64 command ids that an entity remembers, by which each would be found after an unclear append. */
const MOST = 15;

/**
 * Decides the commands that wait behind another, each on the state that the one before would leave, so that a busy
 * entity takes many events for one sync. It stops at the first that makes no event: only the log can confirm that answer.
 */
export async function followers(
  first: Proposal,
  waiting: readonly Task[],
  entity: Entity | undefined,
  facts: Pick<Facts, 'beside'>,
): Promise<Proposal[]> {
  // Those kinds have owners to check and blobs to write, which must not happen on a guess.
  if (waiting.length < FEWEST || first.task.request.kind.tombstone) return [];
  const tasks = waiting.slice(0, MOST);
  const read = await Promise.allSettled(tasks.map((task) => facts.beside(task)));
  const chain = [first];
  for (const [index, task] of tasks.entries()) {
    const [last = first, known] = [chain.at(-1), read[index]];
    const repeats =
      chain.some(({ event }) => event.commandid === task.commandid) || (entity && positionOf(task, entity));
    if (task.late || repeats || known?.status !== 'fulfilled' || !known.value) break;
    try {
      const nowMs = Date.now();
      const decision = task.decide(last.state, known.value.facts, nowMs);
      if (decision?.outcome !== 'emit') break;
      chain.push(task.propose(decision, last, known.value.facts, nowMs));
    } catch {
      // It fails again in its own turn, where its caller hears of it.
      break;
    }
  }
  return chain.slice(1);
}
