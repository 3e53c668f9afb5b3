import { ADMINS, READERS, RUNNERS, without } from '@testing/samples';

export const plural = 'calls';

const demand = { estimatedInputTokens: 1, maxInputTokens: 100 };
const request = { provider: 'p', model: 'm', operation: 'chat', demand };

export const access = {
  // An operator may open a call only for a run of its own, and this run does not exist.
  open: [RUNNERS, { for: { run: 'none', lease: 'none' }, ...request }],
  heartbeat: [RUNNERS, { lease: 'none' }],
  close: [RUNNERS, { outcome: 'failed' }],
  delete: [ADMINS],
  correct: [ADMINS],
  list: [READERS],
  get: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['open', { for: { owner: 'ada' }, ...request, ttlMs: 3_600_000 }];

export async function sendAwkwardly({ send, text, ttlMs }) {
  await send('open', { for: { owner: text(200) }, ttlMs, ...without('tariff') });
  await send('close', { outcome: 'succeeded' });
}
