import { OPERATORS, READERS, without } from '@testing/samples';

export const plural = 'schedules';

export const needs = ['blueprint'];

export const access = {
  set: [OPERATORS, { every: '1d', start: { blueprint: 'b' } }],
  pause: [OPERATORS],
  resume: [OPERATORS],
  trigger: [OPERATORS],
  delete: [OPERATORS],
  list: [READERS],
  get: [READERS],
  times: [READERS],
  events: [READERS],
};

export const firstCommand = (id) => ['set', { every: '1d', start: { blueprint: id, pool: 'none' } }];

export async function sendAwkwardly({ send, id, text, pool }) {
  const start = { blueprint: id, pool, goal: text(1000), rcId: text(200), context: { [text(8)]: text(5000) } };
  await send('set', { every: '366d', catchUp: 0, start, ...without('cron', 'timezone', 'ifRevision') });
  await send('trigger');
  await send('pause');
}
