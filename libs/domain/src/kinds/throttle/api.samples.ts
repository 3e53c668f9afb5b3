import { READERS } from '@testing/samples';

export const plural = 'throttles';

export const access = {
  list: [READERS],
  get: [READERS],
  events: [READERS],
};
