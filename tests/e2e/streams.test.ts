import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Api, defer, lifeOf, openLog, startDev, until, write } from '@testing';

let dev, api, log, proxied;
beforeAll(async () => {
  dev = await startDev();
  [api, log] = [dev.api, await openLog(dev.natsUrl)];

  // A proxy that ends any connection after 20 s of silence. The last test looks at this stream again.
  const proxy = createServer((client) => {
    const upstream = connect(Number(new URL(dev.url).port), '127.0.0.1');
    client.setTimeout(20_000, () => client.destroy()).on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
    for (const socket of [client, upstream]) socket.on('error', () => client.destroy());
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  defer(() => proxy.close());
  await api.create('quiet');
  proxied = await new Api(`http://127.0.0.1:${proxy.address().port}`).stream('/v1/agents/quiet/events');
});

const revisions = (stream) => stream.items.map(({ event }) => event.revision);
const streamsOpen = () => api.metric('wakeline_event_streams');

it.each([
  ['one', '/v1/agents/one/events'],
  ['all', '/v1/events'],
])('begins at the present, and resumes with no gap or duplicate: %s', async (id, path) => {
  await api.create(id, 'starting');
  const first = await api.stream(path);
  await api.must(id, 'transition', { to: 'running' });
  await until(() => first.items.length === 1);
  first.close();
  for (const to of ['paused', 'running']) await api.must(id, 'transition', { to });
  const second = await api.stream(path, { 'last-event-id': first.items[0].id });
  const { position } = await api.must(id, 'transition', { to: 'failed' });
  await until(() => second.items.at(-1)?.position === position);
  second.close();
  expect([revisions(first), revisions(second)]).toEqual([[3], [4, 5, 6]]);
});

it('can be resumed by a client that saw no event', async () => {
  const first = await api.stream('/v1/events');
  const [, id] = await until(() => /^id: (.+)$/m.exec(first.text));
  first.close();
  await api.create('missed');
  const second = await api.stream('/v1/events', { 'last-event-id': id });
  expect((await until(() => second.items[0])).event.source).toBe('/agents/missed');
  second.close();
});

it("filters, replays from a position, and keeps users' text inside its event", async () => {
  const reason = 'one\n\ndata: {"forged":true}\n\n';
  await api.create('texty');
  await api.must('texty', 'transition', { to: 'failed', reason });
  const stream = await api.stream('/v1/events?after=0&id=texty&type=wakeline.agent.transitioned.v1');
  await until(() => stream.items.length > 0);
  stream.close();
  expect(stream.items.map(({ event }) => event.data.reason)).toEqual([reason]);
});

it.each([
  ['/v1/agents/nobody/events', '', 404],
  ['/v1/events?kind=agent&id=nobody', '', 404],
  ['/v1/events', 'nonsense', 400],
  ['/v1/events', '1.another-event', 409],
  ['/v1/events?after=999999', '', 409],
])('answers %s, resumed at "%s", with %i and no stream', async (path, id, status) => {
  expect((await api.get(path, { accept: 'text/event-stream', 'last-event-id': id })).body.status).toBe(status);
});

it('leaves no consumer after 1,000 closed streams', async () => {
  for (let round = 0; round < 50; round++) {
    const paths = Array.from({ length: 20 }, (_, index) => (index % 2 ? '/v1/events' : '/v1/agents/quiet/events'));
    for (const stream of await Promise.all(paths.map((path) => api.stream(path)))) stream.close();
  }
  await until(async () => (await streamsOpen()) === 1);
  // Sooner than the server would remove idle ones by itself. One stays for the open stream, and one for the views of each of two services.
  const left = async () => (await log.manager.streams.info('WAKELINE')).state.consumer_count === 3;
  expect(await until(left, 20_000)).toBe(true);
});

it('drops a client that never reads, and keeps serving one that does', async () => {
  const { host, port } = new URL(dev.url);
  const stuck = connect(Number(port), '127.0.0.1')
    .on('error', () => {})
    .pause();
  defer(() => stuck.destroy());
  stuck.write(`GET /v1/events HTTP/1.1\r\nHost: ${host}\r\nAccept: text/event-stream\r\n\r\n`);
  const reader = await api.stream('/v1/events');
  await until(async () => (await streamsOpen()) === 3);
  // Far more than the system's socket buffers hold.
  const large = lifeOf('loud', 400).map(([name, data]) => [name, { ...data, reason: 'x'.repeat(60_000) }]);
  // Each is sent once the one before has arrived. On loopback, TCP can drain a backlog of these so slowly that the
  // gateway gives up on NATS.
  for (const [index, change] of large.entries()) {
    await write(log, 'loud', change);
    await until(() => reader.items.length > index);
  }
  await until(async () => reader.items.length === 400 && (await streamsOpen()) === 2);
  expect(reader.ended).toBe(false);
});

it('stays open behind a proxy through more than 70 s of silence', async () => {
  expect(proxied.headers).toMatchObject({ 'x-accel-buffering': 'no', 'cache-control': 'no-cache, no-transform' });
  await until(() => proxied.ended || proxied.text.match(/^: /gm)?.length >= 5, 120_000);
  await api.must('quiet', 'start');
  await until(() => proxied.ended || proxied.items.length > 0);
  expect([proxied.ended, revisions(proxied)]).toEqual([false, [2]]);
});
