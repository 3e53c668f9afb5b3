import { HOLDERS, WORKERS, without } from '@testing/samples';

export const plural = 'keys';

export const access = {
  issue: [HOLDERS, { agent: 'me', lease: 'none' }],
  get: [WORKERS],
  events: [WORKERS],
};

export async function sendAwkwardly({ send, id, other, ttlMs }) {
  const agent = `${id}-holder`;
  await other('agent', agent)('register');
  const { lease } = await other('agent', agent)('attach', { ttlMs });
  await send('issue', { agent, lease, ...without('run') });
}
