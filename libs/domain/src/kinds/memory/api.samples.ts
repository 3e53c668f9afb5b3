import { OPERATORS, READERS, RUNNERS, without } from '@testing/samples';

export const plural = 'memories';

export const access = {
  remember: [RUNNERS, { agent: 'me', text: 't' }],
  forget: [OPERATORS],
  list: [READERS],
  get: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['remember', { agent: 'a', text: 't' }];

export async function sendAwkwardly({ send }) {
  await send('remember', without('embedding'));
}
