import { ADMINS, READERS, without, WORKERS } from '@testing/samples';

export const plural = 'settings';

export const access = {
  change: [ADMINS],
  reset: [ADMINS],
  get: [READERS],
  validate: [READERS],
  offer: [WORKERS, { worker: 'w' }],
  events: [READERS],
};

export async function sendAwkwardly({ send }) {
  await send('change', { provider: 'echo', ...without('region') });
  await send('reset');
}
