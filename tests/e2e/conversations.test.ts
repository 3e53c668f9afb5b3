import { askNats, bearer, begin, idle, messagesIn, plainClient, say, startDev, until } from '@testing';
import { awkwardText } from '@testing/arbitraries';
import { Client } from '@wakeline/sdk';
import fc from 'fast-check';

let api, client, overNats, nats;

beforeAll(async () => {
  const dev = await startDev();
  [api, client, overNats] = [dev.api, new Client({ url: dev.url }), new Client({ url: dev.natsUrl })];
  nats = await plainClient(dev.natsUrl);
});
afterAll(() => overNats.close());

const post = (id, verb, input = {}, as = api, headers = {}) =>
  as.send('POST', `/v1/conversations/${id}/${verb}`, JSON.stringify(input), headers);
const ids = async (filter) => (await client.conversations.list(filter)).items.map(({ id }) => id);
/** No worker has this pool, so its turns stay open. */
const unanswered = (input) => begin(client, { pool: 'nobody', ...input });

it('answers over plain HTTP with the echo provider, which identifies itself', async () => {
  expect((await post('plain', 'create')).body.entity).toMatchObject({ id: 'plain', mode: 'chat', messageCount: 0 });
  expect((await post('plain', 'send', { text: 'Hello' })).body).toMatchObject({ turn: 0, entity: { title: 'Hello' } });
  await until(async () => (await api.get('/v1/conversations/plain')).body.messageCount === 2);
  expect((await api.get('/v1/conversations/plain/messages')).body).toMatchObject({
    items: [
      { index: 0, role: 'user', text: 'Hello' },
      { index: 1, role: 'model', text: expect.stringMatching(/echo provider.*Hello$/s) },
    ],
    next: null,
  });
  const exported = await askNats(nats, 'query.conversation.export', { id: 'plain' });
  expect(exported.body).toEqual((await api.get('/v1/conversations/plain/export')).body);
  const { items } = await client.conversations.turns('plain');
  expect(items).toMatchObject([
    { turn: 0, model: 'echo', outputTokens: expect.any(Number), durationMs: expect.any(Number) },
  ]);
});

it('reads any messages back as they were sent, in order, in the same conversation, and with any title and tags', async () => {
  const property = fc.asyncProperty(
    fc.array(awkwardText(300), { minLength: 1, maxLength: 6 }),
    awkwardText(32),
    async (texts, tag) => {
      const id = await unanswered({ tags: [tag] });
      const before = (await ids({ limit: 1000 })).length;
      for (const text of texts) await client.conversations.send(id, { text });
      expect((await messagesIn(client, id)).map(({ index, role, text }) => [index, role, text])).toEqual(
        texts.map((text, index) => [index, 'user', text]),
      );
      await client.conversations.rename(id, { title: tag });
      expect(await client.conversations.get(id)).toMatchObject({
        id,
        title: tag,
        tags: [tag],
        messageCount: texts.length,
      });
      expect(await ids({ limit: 1000 })).toHaveLength(before);
      expect(await ids({ search: texts[0].slice(0, 100) })).toContain(id);
    },
  );
  await fc.assert(property, { numRuns: 20, endOnFailure: true });
});

it('keeps long texts as blobs, which an HTTP caller and the SDK never see', async () => {
  const id = await unanswered();
  const [text, content] = [`needle ${'é😀\0'.repeat(400_000)}`, `\ufeff\ud83d${'f'.repeat(600_000)}`];
  const { status, body } = await post(id, 'send', { text, files: [{ path: 'f', content }] });
  expect([status, body.event.data.text.bytes, body.entity.title.slice(0, 8)]).toEqual([200, 2_800_007, 'needle é']);
  // It fits a NATS message, but its event would not.
  const edge = 'e'.repeat(512 * 1024 - 20);
  const { position } = (await askNats(nats, `cmd.conversation.${id}.send`, { text: edge })).body;

  await client.conversations.get(id, { minPosition: position });
  for (const reader of [client, overNats]) {
    const [first, second] = await messagesIn(reader, id);
    expect([first.text === text, first.files[0].content === content, second.text === edge]).toEqual([true, true, true]);
  }
  const raw = await askNats(nats, 'query.conversation.messages', { id });
  expect(raw.body.items[0].text).toEqual(body.event.data.text);
  expect((await askNats(nats, 'query.conversation.export', { id })).body.code).toBe('too_large');
  expect(await ids({ search: 'needle' })).toEqual([id]);
  const stream = await api.stream(`/v1/conversations/${id}/stream?after=0`);
  expect((await until(() => stream.items[0])).message.text === text).toBe(true);
});

it('refuses bad input, names the field, and stores nothing', async () => {
  const id = await unanswered();
  const other = (await post(await unanswered(), 'send', { text: 'x'.repeat(600_000) })).body.event.data.text;
  for (const [input, status, words] of [
    [{}, 400, 'text is required'],
    [{ text: ' \n' }, 400, 'text must not be empty'],
    [{ text: 5 }, 400, 'text must be a string'],
    [{ text: 'x', images: ['http://127.0.0.1:1/a.png'] }, 400, 'images.0 must be a PNG'],
    [{ text: 'x', images: ['x'.repeat(600_000)] }, 400, 'images.0 must be a PNG'],
    [{ text: 'x', settings: { provider: 'echo' } }, 400, 'unknown field "provider"'],
    [{ text: 'x', whenBusy: 'wait' }, 400, 'whenBusy must be one of queue, reject, interrupt'],
    [{ text: other }, 409, 'is missing'],
  ]) {
    expect(await post(id, 'send', input)).toMatchObject({ status, body: { detail: expect.stringContaining(words) } });
  }
  expect((await client.conversations.get(id)).revision).toBe(1);
  for (const text of ['x', 'x'.repeat(600_000)]) expect((await post('unknown', 'send', { text })).status).toBe(404);
  expect((await api.stream('/v1/conversations/unknown/stream')).status).toBe(404);
  expect((await api.stream(`/v1/conversations/${id}/stream`, { 'last-event-id': 'x' })).status).toBe(400);

  for (const input of [
    { geminiApiKey: 'secret-key' },
    { region: 'evil.test/secret-key' },
    { model: '../secret-key' },
  ]) {
    const { status, body } = await api.send('POST', '/v1/settings/default/change', JSON.stringify(input));
    expect([status, JSON.stringify(body).includes('secret-key')]).toEqual([400, false]);
  }
});

it('lists, filters, searches and pages', async () => {
  const pool = 'listed';
  const [a, b, c] = [
    await begin(client, { pool }),
    await begin(client, { pool, mode: 'build' }),
    await begin(client, { pool }),
  ];
  await client.conversations.send(a, {
    text: 'A first line that is long enough to fill the whole title. Crème brûlée, 東京タワー',
  });
  await client.conversations.rename(b, { title: "Dessert's 100% plan" });
  await client.conversations.tag(b, { add: ['food', 'old'] });
  await client.conversations.tag(b, { remove: ['old'] });
  await client.conversations.archive(c);
  for (const [filter, found] of [
    [{}, [b, a]],
    [{ oldestFirst: true, includeArchived: true }, [a, b, c]],
    [{ archived: true }, [c]],
    [{ mode: 'build' }, [b]],
    [{ state: 'waiting' }, [a]],
    [{ tag: 'food' }, [b]],
    [{ tag: ['food', 'old'] }, []],
    [{ search: 'CREME brul' }, [a]],
    [{ search: '東京' }, [a]],
    [{ search: "dessert' 100%" }, [b]],
    [{ search: 'creme dessert' }, []],
    [{ search: '% & !:*' }, []],
  ]) {
    expect([filter, await ids({ pool, ...filter })]).toEqual([filter, found]);
  }
  const first = await client.conversations.list({ pool, limit: 1 });
  expect(await ids({ pool, cursor: first.next })).toEqual([a]);

  for (const text of ['1', '2', '3', '4']) await client.conversations.send(a, { text });
  const indexes = ({ items }) => items.map(({ index }) => index);
  const newest = await client.conversations.messages(a, { newestFirst: true, limit: 3 });
  const rest = await client.conversations.messages(a, { newestFirst: true, cursor: newest.next });
  expect([indexes(newest), indexes(rest), rest.next]).toEqual([[4, 3, 2], [1, 0], null]);
  expect(
    (await client.conversations.get(a, { at: (await client.conversations.events(a)).items[1].position })).messageCount,
  ).toBe(1);
});

it('lets only its owner, admins and workers read or change a conversation, by every route', async () => {
  const [owner, other] = [
    await api.grant('owner', { role: 'operator' }),
    await api.grant('other', { role: 'operator' }),
  ];
  const everything = await other.stream('/v1/events');
  const own = await owner.stream('/v1/events');
  await post('private', 'create', { pool: 'nobody' }, owner);
  const { position, entity } = (await post('private', 'send', { text: 'confidential' }, owner)).body;
  expect(entity.owner).toBe('owner');
  expect((await owner.get(`/v1/conversations/private?minPosition=${position}`)).status).toBe(200);

  const reads = [
    '',
    '/messages',
    '/turns',
    '/events',
    '/stream',
    '/export',
    `/blob?digest=${'0'.repeat(64)}`,
    `?at=${position}`,
  ];
  for (const path of [
    ...reads.map((part) => `/v1/conversations/private${part}`),
    '/v1/events?kind=conversation&id=private',
  ]) {
    expect([path, (await other.get(path)).body.reason]).toEqual([path, 'UNAUTHORIZED']);
    expect([path, (await owner.get(path)).status]).toEqual([path, path.includes('blob') ? 404 : 200]);
  }
  for (const part of ['stream', 'events'])
    expect((await other.stream(`/v1/conversations/private/${part}`)).status).toBe(403);
  for (const [verb, input] of [
    ['send', { text: 'x' }],
    ['send', { text: 'x'.repeat(600_000) }],
    ['create'],
    ['abort'],
    ['delete'],
  ])
    expect((await post('private', verb, input, other)).status).toBe(403);
  expect((await askNats(nats, 'query.conversation.messages', { id: 'private' }, bearer(other.token))).status).toBe(403);

  await api.create('marker');
  await until(() => everything.text.includes('marker'));
  const lists = [
    '/v1/conversations?owner=owner',
    '/v1/conversations?search=confidential',
    '/v1/events?limit=1000',
    '/v1/events?id=private',
    '/v1/events?kind=conversation',
  ];
  for (const path of lists)
    expect(JSON.stringify((await other.get(`${path}&minPosition=${position}`)).body)).not.toContain('confidential');
  expect(everything.text).not.toContain('confidential');
  await until(() => own.text.includes('confidential'));
  for (const path of lists)
    expect(JSON.stringify((await owner.get(`${path}&minPosition=${position}`)).body)).toContain('private');
  expect((await owner.get('/v1/conversations')).body.items).toMatchObject([{ id: 'private' }]);
  expect((await api.get('/v1/conversations/private')).status).toBe(200);
});

it('answers not_found from the tombstone on, ends its stream, and never uses its id again', async () => {
  const id = await begin(client);
  const sent = await post(id, 'send', { text: 'gone' }, api, { 'idempotency-key': 'k' });
  const stream = await api.stream(`/v1/conversations/${id}/stream`);
  const deleted = await post(id, 'delete', {}, api, { 'idempotency-key': 'd' });
  for (const part of ['', '/messages', '/events', '/export', '/stream', `?at=${sent.body.position}`])
    expect([part, (await api.get(`/v1/conversations/${id}${part}`)).status]).toEqual([part, 404]);
  expect((await post(id, 'send', { text: 'gone' }, api, { 'idempotency-key': 'k' })).status).toBe(404);
  expect((await post(id, 'delete', {}, api, { 'idempotency-key': 'd' })).body.event).toEqual(deleted.body.event);
  expect((await post(id, 'create')).body).toMatchObject({ status: 409, reason: 'deleted' });
  await until(() => stream.ended);
  expect(await ids({ search: 'gone', minPosition: deleted.body.position })).toEqual([]);
});

it('streams a reply over NATS, both to a plain subscriber and to the SDK', async () => {
  const id = await begin(client);
  const heard = [];
  nats.subscribe(`wakeline.v1.stream.conversation.${id}.*`, { callback: (_, message) => heard.push(message.json()) });
  await nats.flush();
  const { position } = await overNats.conversations.send(id, { text: 'word '.repeat(50) });
  const items = [];
  for await (const item of overNats.stream(id, { after: position })) if (items.push(item) && item.type === 'end') break;
  await idle(client, id);
  const { text } = (await messagesIn(client, id))[1];
  expect(items.flatMap((item) => item.text ?? []).join('')).toBe(text);
  expect(items.map(({ type }) => type).join(' ')).toMatch(/^start (chunk )+message end$/);
  expect([heard[0].turn, heard[0].offset, text.startsWith(heard[0].text)]).toEqual([0, 0, true]);
  expect((await say(overNats, id, 'more')).turn).toBe(2);
});
