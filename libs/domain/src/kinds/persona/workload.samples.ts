// What simulated users do with personas, and the invariants that the simulator checks.
// `tests/simulation/workload.ts` describes each export.
import { writingTaskOf } from '../conversation/writing-tasks/task.js';

export async function act({ client: { personas }, random, recentId }) {
  const id = recentId('persona');
  const choice = random.next();
  if (choice < 0.35) return personas.create(id, { name: 'Ada' });
  if (choice < 0.75) return personas.backstory(id);
  if (choice < 0.92) return personas.change(id, { backstory: `Story ${random.between(1, 9)}` });
  return personas.delete(id);
}

/** Each writing task ends, and the conversations of a deleted persona's tasks are erased. Returns what is wrong. */
export function checkSettled({ state }, events, history) {
  if (state === 'writing') return 'is still being written';
  if (state !== 'deleted') return undefined;

  const conversations = events
    .filter(({ name }) => name === 'asked')
    .map(({ event }) => writingTaskOf('persona', event).conversation);
  const unerasedId = conversations.find((id) => history.eventsOf('conversation', id).at(-1)?.name !== 'erased');
  return unerasedId && `is deleted, and its conversation ${unerasedId} is not erased`;
}
