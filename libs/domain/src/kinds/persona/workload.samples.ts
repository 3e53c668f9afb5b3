import { jobOf } from '../conversation/job.js';

export async function act({ client: { personas }, random, recentId }) {
  const id = recentId('persona');
  const choice = random.next();
  if (choice < 0.35) return personas.create(id, { name: 'Ada' });
  if (choice < 0.75) return personas.backstory(id);
  if (choice < 0.92) return personas.change(id, { backstory: `Story ${random.between(1, 9)}` });
  return personas.delete(id);
}

/** Each job ends, and a deleted persona takes along every conversation that wrote for it. */
export function checkSettled({ state }, events, history) {
  if (state === 'writing') return 'is still being written';
  if (state !== 'deleted') return undefined;
  const conversations = events
    .filter(({ name }) => name === 'asked')
    .map(({ event }) => jobOf('persona', event).conversation);
  const kept = conversations.find((id) => history.eventsOf('conversation', id).at(-1)?.name !== 'erased');
  return kept && `is deleted, and its conversation ${kept} is not erased`;
}
