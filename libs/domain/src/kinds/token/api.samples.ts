import { ADMINS, without } from '@testing/samples';

export const plural = 'tokens';

export const access = {
  create: [ADMINS, { role: 'viewer' }],
  revoke: [ADMINS],
  list: [ADMINS],
  get: [ADMINS],
  events: [ADMINS],
};

export const firstCommand = () => ['create', { role: 'viewer' }];

export async function sendAwkwardly({ send }) {
  await send('create', { role: 'operator', ...without('agent', 'expiresIn') });
  await send('revoke');
}
