import { OPERATORS, PNG, READERS } from '@testing/samples';

export const plural = 'feedback';

export const needs = ['persona'];

const digest = '0'.repeat(64);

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

export async function sendAwkwardly({ send, id, pool }) {
  await send('request', { pool, personas: [id], screenshot: PNG });
}
