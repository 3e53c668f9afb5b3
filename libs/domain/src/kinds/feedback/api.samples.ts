// Sample requests on feedback, for the tests of roles, of the API's contract and of awkward input.
// `tests/support/samples.ts` describes each export.
import { OPERATORS, PNG, READERS } from '@testing/samples';

export const plural = 'feedback';

export const needs = ['persona'];

const digest = '0'.repeat(64);

/** For each command and query: the roles that may use it, and a valid input if it needs one. */
export const access = {
  request: [OPERATORS, { personas: ['none'], context: 'c' }],
  retry: [OPERATORS],
  delete: [OPERATORS],
  list: [READERS],
  get: [READERS],
  blob: [READERS, { digest }],
  events: [READERS],
};

export const firstCommand = (id) => ['request', { personas: [id], context: 'c', pool: 'none' }];

/** Sends each command that takes free text. `send` fills the fields that are not given with the most awkward values. */
export async function sendAwkwardly({ send, id, pool }) {
  await send('request', { pool, personas: [id], screenshot: PNG });
}
