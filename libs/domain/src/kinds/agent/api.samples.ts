import { EVERYONE, HOLDERS, OPERATORS, without } from '@testing/samples';

export const plural = 'agents';

export const access = {
  register: [HOLDERS, { name: 'me', version: '1' }],
  transition: [HOLDERS, { to: 'paused' }],
  attach: [HOLDERS],
  heartbeat: [HOLDERS, { lease: 'none' }],
  detach: [HOLDERS, { lease: 'none' }],
  wait: [HOLDERS, { lease: 'none' }],
  release: [OPERATORS],
  start: [OPERATORS],
  stop: [OPERATORS],
  pause: [OPERATORS],
  resume: [OPERATORS],
  retire: [OPERATORS],
  list: [EVERYONE],
  get: [EVERYONE],
  health: [EVERYONE],
  capabilities: [EVERYONE],
  can: [EVERYONE, { capability: 'c' }],
  events: [EVERYONE],
};

export const firstCommand = (id) => ['register', { name: id, version: '1' }];

export async function sendAwkwardly({ send, ttlMs }) {
  const { name } = (await send('register')).entity;
  await send('register', { name });
  const { entity } = await send('attach', { ttlMs });
  const lease = entity.lease.id;
  for (const [order, to] of Object.entries({
    start: 'running',
    pause: 'paused',
    resume: 'running',
    stop: 'stopped',
  })) {
    await send(order);
    await send('transition', { to, lease, ...without('from') });
  }
  await send('detach', { lease });
  const lost = (await send('attach', { ttlMs, whenCutOff: 'run' })).entity.lease.id;
  await send('start');
  await send('transition', { to: 'failed', ...without('from', 'lease') });
  await send('wait', { lease: lost });
  await send('release', { lease: lost });
  await send('retire');
}
