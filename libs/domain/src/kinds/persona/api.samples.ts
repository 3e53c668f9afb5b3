import { OPERATORS, READERS, without } from '@testing/samples';

export const plural = 'personas';

export const access = {
  create: [OPERATORS, { name: 'n' }],
  change: [OPERATORS],
  backstory: [OPERATORS],
  delete: [OPERATORS],
  list: [READERS],
  get: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['create', { name: 'n', pool: 'none' }];

export async function sendAwkwardly({ send, pool }) {
  await send('create', { pool });
  await send('change', without('ifRevision'));
  await send('backstory');
}
