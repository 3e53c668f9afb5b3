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
  delete: [OPERATORS],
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
  const stateByOrder = { start: 'running', pause: 'paused', resume: 'running', stop: 'stopped' };
  for (const [order, to] of Object.entries(stateByOrder)) {
    await send(order);
    await send('transition', { to, lease, ...without('from') });
  }
  await send('detach', { lease });

  // The operator's forced failure ends this second lease, which leaves a lost holder.
  const secondAttach = await send('attach', { ttlMs, whenCutOff: 'run' });
  const lostLease = secondAttach.entity.lease.id;
  await send('start');
  await send('transition', { to: 'failed', ...without('from', 'lease') });
  await send('wait', { lease: lostLease });
  await send('release', { lease: lostLease });
  await send('retire');
}
