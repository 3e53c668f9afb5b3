import { ADMINS, READERS } from '@testing/samples';

export const plural = 'retentions';

export const access = {
  set: [ADMINS, { keep: '36500d' }],
  delete: [ADMINS],
  list: [READERS],
  get: [READERS],
  preview: [ADMINS, { keep: '30d' }],
  events: [READERS],
};
