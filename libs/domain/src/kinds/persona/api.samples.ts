// Sample requests on personas, for the tests of roles, of the API's contract and of awkward input.
// `tests/support/samples.ts` describes each export.
import { OPERATORS, READERS, without } from '@testing/samples';

export const plural = 'personas';

/** For each command and query: the roles that may use it, and a valid input if it needs one. */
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

/** Sends each command that takes free text. `send` fills the fields that are not given with the most awkward values. */
export async function sendAwkwardly({ send, pool }) {
  await send('create', { pool });
  await send('change', without('ifRevision'));
  await send('backstory');
}
