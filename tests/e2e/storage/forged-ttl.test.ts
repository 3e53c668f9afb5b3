import { defer, LocalNats, openLog, plainClient, serve, until } from '@testing';
import { Client } from '@wakeline/sdk';

it('expires no lease early because a view reports a shorter TTL', async () => {
  const nats = await LocalNats.start();
  await serve('lifecycle', { WAKELINE_NATS_URL: nats.url });
  const client = new Client({ url: nats.url });
  defer(() => client.close());
  const items = [];
  for (const [id, ttlMs] of Object.entries({ long: 120_000, short: 2000 })) {
    await client.agents.register(id, { name: id, version: '1' });
    const { event } = await client.agents.attach(id, { ttlMs });
    items.push({ id, dueMs: null, lease: { id: event.id, via: 'nats', ttlMs: id === 'long' ? 0 : ttlMs } });
  }
  const view = await plainClient(nats.url);
  const page = JSON.stringify({ items, next: null, position: 4 });
  view.subscribe('wakeline.internal.watched.agent', { callback: (_, message) => message.respond(page) });

  const log = await openLog(nats.url);
  const lastEventOf = async (id) => JSON.parse(Buffer.from((await log.last(`wakeline.log.agent.${id}`)).body));
  await until(async () => (await lastEventOf('short')).data.trigger === 'lease_expired');
  expect((await lastEventOf('long')).type).toBe('wakeline.agent.attached.v1');
});
