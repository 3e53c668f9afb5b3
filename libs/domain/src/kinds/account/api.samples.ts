import { ADMINS } from '@testing/samples';

export const plural = 'accounts';

export const access = {
  list: [ADMINS],
  get: [ADMINS],
  events: [ADMINS],
};
