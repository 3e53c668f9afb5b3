import { ADMINS, READERS } from '@testing/samples';

export const plural = 'budgets';

export const access = {
  set: [ADMINS, { usd: 1, per: 'day', agent: 'nobody' }],
  delete: [ADMINS],
  list: [READERS],
  get: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['set', { usd: 1, per: 'day', agent: 'nobody' }];

export async function sendAwkwardly({ send, text }) {
  await send('set', { label: `k=${text(200)}`, usd: 1e6 });
}
