import { ADMINS, READERS } from '@testing/samples';

export const plural = 'systems';

export const access = {
  release: [ADMINS],
  accept: [ADMINS],
  remove: [ADMINS, { position: 999_999 }],
  get: [READERS],
  events: [READERS],
};

// These commands need a log that is restored or damaged, and no view folds them.
export const notSentAwkwardly = ['release', 'accept', 'remove'];
