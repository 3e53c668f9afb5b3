import { OPERATORS, READERS, RUNNERS } from '@testing/samples';

export const plural = 'blueprints';

export const access = {
  publish: [OPERATORS, { definition: { id: 'me', goal: 'g', steps: [{ id: 's', skill: 's' }] } }],
  record: [RUNNERS, { run: 'r' }],
  list: [READERS],
  get: [READERS],
  definition: [READERS],
  events: [READERS],
};

export const firstCommand = (id) => ['publish', { definition: { id, goal: 'g', steps: [{ id: 's', skill: 's' }] } }];

export async function sendAwkwardly({ send, id, text }) {
  const skills = { constructor: { prompt: text(30_000).replaceAll('$', '') } };
  const steps = [{ id: 'toString', skill: 'constructor', input: { digest: 'a'.repeat(64), bytes: 12 } }];
  await send('publish', { local: false, definition: { id, goal: text(4096), skills, steps } });
}
