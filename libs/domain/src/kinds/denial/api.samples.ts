import { ADMINS } from '@testing/samples';

export const plural = 'denials';

export const access = {
  list: [ADMINS],
  get: [ADMINS],
  events: [ADMINS],
};
