import { OPERATORS, READERS, without } from '@testing/samples';

export const plural = 'projects';

export const access = {
  create: [OPERATORS, { stages: ['s'] }],
  write: [OPERATORS, { stage: 's' }],
  save: [OPERATORS, { stage: 's', content: 'c' }],
  complete: [OPERATORS, { stage: 's' }],
  reopen: [OPERATORS, { stage: 's' }],
  delete: [OPERATORS],
  list: [READERS],
  get: [READERS],
  stage: [READERS, { stage: 's' }],
  events: [READERS],
};

export const firstCommand = () => ['create', { stages: ['s'] }];

export async function sendAwkwardly({ send, text, pool }) {
  const stage = text(256);
  await send('create', { pool, stages: [stage, text(255)] });
  await send('save', { stage, completed: false, ...without('ifRevision') });
  await send('complete', { stage });
  await send('reopen', { stage });
  await send('write', { stage });
}
