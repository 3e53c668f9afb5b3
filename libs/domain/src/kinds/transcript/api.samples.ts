import { OPERATORS, READERS, WORKERS } from '@testing/samples';

export const plural = 'transcripts';

const input = { owner: 'as-operator', call: 'c', segments: [{ role: 'user', text: 'Hello' }] };

export const access = {
  record: [WORKERS, input],
  delete: [OPERATORS],
  list: [READERS],
  get: [READERS],
  messages: [READERS],
  events: [READERS],
};

export const firstCommand = () => ['record', input];

export async function sendAwkwardly({ send, text }) {
  await send('record', { batch: 0, segments: [{ role: text(200), text: text(50_000) }] });
}
