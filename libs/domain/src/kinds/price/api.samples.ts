import { ADMINS, READERS } from '@testing/samples';

export const plural = 'prices';

const terms = { model: 'own', inputUsdPerMillion: 1, outputUsdPerMillion: 2 };

export const access = {
  set: [ADMINS, terms],
  delete: [ADMINS],
  list: [READERS],
  get: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['set', terms];

export async function sendAwkwardly({ send }) {
  await send('set', {
    inputUsdPerMillion: 1e-9,
    outputUsdPerMillion: 10_000,
    cachedInputUsdPerMillion: 0,
    cacheWriteUsdPerMillion: 10_000,
  });
}
