// Sample requests on projects, for the tests of roles, of the API's contract and of awkward input.
// `tests/support/samples.ts` describes each export.
import { OPERATORS, READERS, without } from '@testing/samples';

export const plural = 'projects';

/** For each command and query: the roles that may use it, and a valid input if it needs one. */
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

/** Sends each command that takes free text. `send` fills the fields that are not given with the most awkward values. */
export async function sendAwkwardly({ send, text, pool }) {
  const stage = text(256);
  await send('create', { pool, stages: [stage, text(255)] });
  await send('save', { stage, completed: false, ...without('ifRevision') });
  await send('complete', { stage });
  await send('reopen', { stage });
  await send('write', { stage });
}
