import { connect } from 'node:net';
import { defer, GUARDED, ADMIN_TOKEN, lifeOf, newDatabase, openLog, profile, startDev, until, write } from '@testing';

let dev, api, log;
beforeAll(async () => {
  dev = await startDev();
  [api, log] = [dev.api, await openLog(dev.natsUrl)];
});

const consumers = async () => (await log.manager.streams.info('WAKELINE')).state.consumer_count;
const streamsOpen = () => api.metric('wakeline_event_streams');
const positions = ({ items }) => items.map(({ position }) => position);

/** Opens a stream, and never reads it. */
function neverRead(path) {
  const socket = connect(Number(new URL(dev.url).port), '127.0.0.1').on('error', () => undefined);
  socket.pause().write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: text/event-stream\r\n\r\n`);
  defer(() => socket.destroy());
  return socket;
}

it('serves more live streams than NATS allows consumers, each with only its own events', async () => {
  const streams = [];
  while (streams.length < 1050)
    streams.push(...(await Promise.all(Array.from({ length: 150 }, () => api.stream('/v1/events?kind=agent')))));
  const byId = await api.stream('/v1/events?id=second');
  await api.create('first');
  await api.send('POST', '/v1/conversations/second/create', '{"pool": "unserved"}');
  await api.create('second');
  await until(() => streams.every(({ items }) => items.length >= 2) && byId.items.length >= 2);
  expect(new Set(streams.map((stream) => positions(stream).join()))).toEqual(new Set(['1,3']));
  expect(positions(byId)).toEqual([2, 3]);
  // Lifecycle has consumers of its own for as long as the load makes the views lag.
  await until(async () => (await consumers()) < 5);
  for (const stream of [...streams, byId]) stream.close();
  await until(async () => (await streamsOpen()) === 0);
});

it('serves others while hundreds of streams from the beginning are never read', async () => {
  await Promise.all(Array.from({ length: 100 }, (_, index) => write(log, `old-${index}`, ...lifeOf('old', 10))));
  const labels = { note: 'x'.repeat(300_000) };
  await write(
    log,
    'large',
    ['registered', profile('large')],
    ...Array(8).fill(['reregistered', profile('large', { labels })]),
  );
  const paths = ['/v1/events?after=0', '/v1/events?kind=agent&after=7', '/v1/agents/large/events?after=0'];
  const sockets = Array.from({ length: 510 }, (_, index) => neverRead(paths[index % paths.length]));
  await until(async () => (await streamsOpen()) > 0);

  const reader = await api.stream('/v1/events?after=0');
  for (let index = 0; index < 20; index++) await api.create(`meanwhile-${index}`);
  await until(() => reader.items.at(-1)?.position === api.position);
  expect(positions(reader)).toEqual(Array.from({ length: api.position }, (_, index) => index + 1));
  expect(dev.child.stderr).not.toContain('NATS is away');
  for (const socket of sockets) socket.destroy();
});

it('gives a new stream no event that was erased while another stream was open', async () => {
  const open = await api.stream('/v1/events');
  const { position } = (await api.send('POST', '/v1/conversations/gone/create', '{"title": "secret"}')).body;
  await api.send('POST', '/v1/conversations/gone/delete');
  await until(() => open.text.includes('conversation.erased'));
  const later = await api.stream(`/v1/events?after=${position - 1}`);
  await until(() => later.text.includes('conversation.erased'));
  expect([open.text.includes('secret'), later.text.includes('secret')]).toEqual([true, false]);
});

it('limits requests with no valid token by their address, and lets a valid token through from there', async () => {
  const env = { ...GUARDED, WAKELINE_RATE_LIMIT: '5', WAKELINE_DATABASE_URL: await newDatabase() };
  const { api: guarded } = await startDev({ env });
  for (const token of [undefined, 'wrong']) {
    const flood = () => Promise.all(Array.from({ length: 12 }, () => guarded.as(token).get('/v1/agents')));
    const refused = await until(async () => (await flood()).find(({ status }) => status === 429));
    expect([refused.body.reason, refused.headers['retry-after']]).toEqual(['address_limit', '1']);
    expect((await guarded.as(ADMIN_TOKEN).get('/v1/agents')).status).toBe(200);
  }
  await until(async () => (await guarded.get('/v1/agents')).status === 401);
});
