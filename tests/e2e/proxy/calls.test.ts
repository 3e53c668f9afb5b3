import { ADMIN_TOKEN, bearer, until, wakeline } from '@testing';
import { Client, readMessagesOfCall } from '@wakeline/sdk';
import { admin, Caller, dev, gate, provider, ROUTES } from './fixture.js';

beforeEach(() => (provider.answer = () => ({})));

const cli = async (...args) => wakeline([...args, '--url', dev.url], { WAKELINE_TOKEN: ADMIN_TOKEN }).result();
const clientAs = async (id, role, owner) =>
  new Client({ url: dev.url, token: (await admin.tokens.create(id, { role, owner })).token });

describe.each(Object.entries(ROUTES))('%s', (name, route) => {
  it('is passed on with the real key, and is recorded at what the provider has billed', async () => {
    provider.answer = () => ({
      text: 'Let me look',
      call: { name: 'search', input: { q: 1 } },
      cachedTokens: 4,
      reasoningTokens: 30,
    });
    const caller = await Caller.create();
    const { status, text, call } = await caller.ask(route);
    expect([status, text]).toEqual([200, expect.stringContaining('search')]);

    const [request] = provider.requestsWith(caller.id);
    expect(JSON.stringify(request.headers)).not.toContain(caller.token);
    if (name !== 'chatStream') expect(request.json).toBe(JSON.stringify(route.body(caller.id)));

    const { model, inputTokens, outputTokens, costUsd } = request;
    const [recorded] = await caller.ended(1);
    expect(recorded).toMatchObject({ id: call, agent: caller.id, model, inputTokens, outputTokens, cachedTokens: 4 });
    expect(recorded).toMatchObject({ outcome: 'succeeded', estimated: false, tools: ['search'], status: 200 });
    expect(recorded.costUsd).toBeCloseTo(costUsd, 8);

    const { messages } = await until(() => readMessagesOfCall(admin, call));
    expect(messages.slice(-2)).toEqual([
      { role: 'user', text: expect.stringContaining(caller.id) },
      { role: 'reply', text: 'Let me look\n[calls search] {"q":1}' },
    ]);
  });

  it('stays within a cap, spends most of it, and is then refused with 402', async () => {
    provider.answer = () => ({ tokens: 700 });
    const caller = await Caller.create({ usd: 0.03 });
    const askUntilRefused = async () => {
      for (;;) {
        const answer = await caller.ask(route);
        if (answer.status !== 200) return answer;
      }
    };
    const refusals = await Promise.all(Array.from({ length: 6 }, askUntilRefused));
    expect(refusals.map(({ status }) => status)).toEqual(Array(6).fill(402));
    expect(JSON.parse(refusals[0].text).error.message).toContain(`the budget ${caller.id}`);

    await caller.ended(provider.requestsWith(caller.id).length);
    expect(caller.billUsd).toBeLessThanOrEqual(0.03);
    expect(caller.billUsd).toBeGreaterThan(0.028);
    expect(await caller.spentUsd()).toBeCloseTo(caller.billUsd, 7);
    expect(await admin.budgets.get(caller.id)).toMatchObject({ state: 'reached', heldUsd: 0 });
  });
});

it('meters embeddings, and passes a list of models on for nothing', async () => {
  const caller = await Caller.create({ usd: 1 });
  const response = await caller.post('openai/v1/embeddings', {
    model: 'text-embedding-3-small',
    input: [caller.id, 'b'],
  });
  expect((await response.json()).data).toHaveLength(1);
  const models = await fetch(`${dev.url}/proxy/openai/v1/models`, { headers: bearer(caller.token) });
  expect((await models.json()).data).toContainEqual({ id: 'gpt-4o', object: 'model' });

  const calls = await caller.ended(1);
  expect(calls).toMatchObject([{ operation: 'embeddings', estimated: false, outputTokens: 0 }]);
  expect(calls[0].costUsd).toBeCloseTo(caller.billUsd, 9);
});

describe('a stream', () => {
  it('arrives as it is written', async () => {
    const end = gate();
    provider.answer = () => ({ text: 'Early words', endAfter: end.opened });
    const caller = await Caller.create();
    const { body } = await caller.post(ROUTES.chat.path, ROUTES.chatStream.body(caller.id));
    let text = '';
    for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.includes(' words')) end.open();
    }
    expect(text).toMatch(/\[DONE\]\n\n$/);
  });

  it.each([false, true])('has usage only if its client asked for it (%s)', async (asks) => {
    const caller = await Caller.create();
    const more = asks ? { stream_options: { include_usage: true } } : {};
    const { text } = await caller.ask(ROUTES.chatStream, more);
    const body = JSON.stringify(ROUTES.chatStream.body(caller.id, more));
    const direct = await fetch(`${provider.url}/${ROUTES.chat.path}`, {
      method: 'POST',
      headers: bearer(provider.key),
      body,
    });
    const withoutIds = (stream) => stream.replaceAll(/chatcmpl-\d+/g, '');
    expect(withoutIds(text)).toBe(withoutIds(await direct.text()));
    expect(await caller.ended(1)).toMatchObject([{ outputTokens: 2, estimated: false }]);
  });

  it('is charged in full when its client hangs up', async () => {
    provider.answer = () => ({ tokens: 100, tokenMs: 10 });
    const caller = await Caller.create({ usd: 1 });
    const hangUp = new AbortController();
    const { body } = await caller.post(ROUTES.chat.path, ROUTES.chatStream.body(caller.id), { signal: hangUp.signal });
    await body.getReader().read();
    hangUp.abort();
    expect(await caller.ended(1)).toMatchObject([{ outcome: 'abandoned', outputTokens: 100, estimated: false }]);
    expect(await caller.spentUsd()).toBeCloseTo(caller.billUsd, 8);
  });

  it('that breaks off breaks for its client too, and its budget counts its whole hold', async () => {
    provider.answer = () => ({ tokens: 50, breaks: true });
    const caller = await Caller.create({ usd: 1 });
    await expect(caller.ask(ROUTES.messagesStream)).rejects.toThrow('terminated');
    const [call] = await caller.ended(1);
    expect(call).toMatchObject({
      outcome: 'failed',
      estimated: true,
      inputTokens: provider.requests.at(-1).inputTokens,
    });
    const { spentUsd } = await until(() =>
      admin.budgets.get(caller.id).then((status) => status.heldUsd === 0 && status),
    );
    expect(spentUsd).toBeCloseTo(call.costUsd + call.unconfirmedUsd, 9);
    expect(spentUsd).toBeGreaterThan(caller.billUsd);
  });
});

describe('under a cap', () => {
  it('lets many calls with no limit through, though their holds together would pass it', async () => {
    provider.answer = () => ({ tokens: 5, tokenMs: 2 });
    const caller = await Caller.create({ usd: 0.1 });
    const answers = await Promise.all(Array.from({ length: 40 }, () => caller.ask(ROUTES.chatStream)));
    expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
    expect(Math.min(...provider.requestsWith(caller.id).map(({ limit }) => limit))).toBeGreaterThanOrEqual(4096);
  });

  it("lowers its own limit to the model's, keeps a large number exact, and reads both of Google's spellings", async () => {
    const caller = await Caller.create({ usd: 100 });
    const json = `{"model": "gpt-4o", "seed": 12345678901234567891, "messages": [{"role": "user", "content": "${caller.id}"}]}`;
    expect((await caller.post(ROUTES.chat.path, json)).status).toBe(200);
    expect(provider.requests.at(-1)).toMatchObject({
      limit: 16_384,
      json: expect.stringContaining('12345678901234567891'),
    });

    const poor = await Caller.create({ tokens: 1000 });
    await poor.ask(ROUTES.gemini, { generation_config: { max_output_tokens: 60_000 } });
    expect(provider.requests.at(-1).limit).toBeLessThan(1000);
  });

  const image = { type: 'image_url', image_url: { url: 'https://example.com/a.png' } };
  it.each([
    ['chat', { model: 'home-made' }, 'has no price'],
    ['chat', { web_search_options: {} }, 'web_search_options'],
    ['chat', { messages: [{ role: 'user', content: [image, image, image] }] }, 'is left'],
    ['chat', { n: 128, max_tokens: 1, messages: [{ role: 'user', content: 'x'.repeat(19_800) }] }, 'is left'],
    ['responses', { tools: [{ type: 'web_search' }] }, 'web_search'],
    ['responses', { previous_response_id: 'resp_1' }, 'is left'],
    ['messages', { tools: [{ type: 'code_execution_20250825', name: 'code' }] }, 'code_execution'],
    ['messages', { messages: [{ role: 'user', content: [{ type: 'document', source: { type: 'url' } }] }] }, 'is left'],
    ['messages', { max_tokens: 30_000, thinking: { type: 'enabled', budget_tokens: 20_000 } }, 'is left'],
    ['gemini', { tools: [{ google_search: {} }] }, 'googleSearch'],
    ['gemini', { cached_content: 'cachedContents/1' }, 'is left'],
  ])('refuses %s (%#), whose cost could pass the cap, and passes it with no cap', async (name, more, words) => {
    const [capped, free] = [await Caller.create({ usd: 0.05 }), await Caller.create()];
    const sentBefore = provider.requests.length;
    const { status, text } = await capped.ask(ROUTES[name], more);
    expect([status, JSON.parse(text).error.message]).toEqual([402, expect.stringContaining(words)]);
    expect(provider.requests).toHaveLength(sentBefore);
    expect((await free.ask(ROUTES[name], more)).status).toBe(200);
  });
});

describe('a refusal', () => {
  it.each([
    'openai/v1/batches',
    'openai/v1/images/generations',
    'anthropic/v1/messages/batches',
    'gemini/v1beta/models/gemini-2.5-flash:batchGenerateContent',
    'gemini/v1beta/models/gemini-2.5-flash:generateContent?fields=candidates',
  ])('names the route %s', async (path) => {
    const response = await (await Caller.create()).post(path, {});
    expect([response.status, (await response.json()).error.message]).toEqual([
      404,
      expect.stringContaining(path.slice(0, 40)),
    ]);
  });

  it('tells a client that opens a WebSocket for Responses to send plain requests', async () => {
    const response = await fetch(`${dev.url}/proxy/openai/v1/responses`);
    expect([response.status, (await response.json()).error.code]).toEqual([426, 'no_websocket']);
  });

  it.each(
    [
      ['{"model": ', 400, 'must be JSON'],
      ['[]', 400, 'a JSON object'],
      ['{"messages": []}', 400, 'model is required'],
      ['{"model": "gpt-4o", "max_tokens": "many"}', 400, 'max_tokens must be'],
      [`{"a": ${'['.repeat(200)}${']'.repeat(200)}}`, 413, 'levels'],
      [' '.repeat(33 * 2 ** 20), 413, '32 MiB'],
    ].map(([body, ...rest]) => [...rest, body]),
  )('is %i for a body, and says "%s"', async (status, words, body) => {
    const response = await (await Caller.create()).post(ROUTES.chat.path, body);
    expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringContaining(words)]);
  });

  it("is in each provider's format, for any key that is not Wakeline's", async () => {
    const refusalOf = async (route, headers) =>
      (await fetch(`${dev.url}/proxy/${route.path}`, { method: 'POST', headers, body: '{}' })).json();
    expect(await refusalOf(ROUTES.chat, bearer(provider.key))).toMatchObject({
      error: { type: 'invalid_request_error' },
    });
    expect(await refusalOf(ROUTES.messages, { 'x-api-key': 'wlk_0' })).toMatchObject({
      type: 'error',
      error: { type: 'authentication_error' },
    });
    expect(await refusalOf(ROUTES.gemini, {})).toMatchObject({ error: { code: 401, status: 'UNAUTHENTICATED' } });
  });

  it('comes at once for a token that is revoked, for a stopped agent, and for a viewer', async () => {
    const [revoked, stopped] = [await Caller.create(), await Caller.create()];
    await admin.agents.register(stopped.id, { name: 's', version: '1' });
    for (const to of ['starting', 'running']) await admin.agents.transition(stopped.id, { to });
    for (const caller of [revoked, stopped]) expect((await caller.ask(ROUTES.chat)).status).toBe(200);

    await Promise.all([admin.tokens.revoke(revoked.id), admin.agents.stop(stopped.id)]);
    const { token } = await admin.tokens.create('onlooker', { role: 'viewer' });
    const viewer = Object.assign(await Caller.create(), { token });
    const answers = await Promise.all([revoked, stopped, viewer].map((caller) => caller.ask(ROUTES.chat)));
    expect(answers.map(({ status }) => status)).toEqual([401, 403, 403]);
  });

  it("by the provider is passed on without the provider's key, and costs nothing", async () => {
    provider.answer = () => ({ status: 429 });
    const caller = await Caller.create({ usd: 1 });
    const { status, text } = await caller.ask(ROUTES.chatStream);
    expect([status, JSON.parse(text).error.message]).toEqual([429, 'Refused with the key [key]']);
    expect(await caller.ended(1)).toMatchObject([{ outcome: 'failed', status: 429, costUsd: 0, unconfirmedUsd: 0 }]);
  });
});

describe('a transcript', () => {
  it('stores each message of a long loop once, and gives each call its whole prompt', async () => {
    const caller = await Caller.create();
    const messages = [{ role: 'system', content: `${caller.id} ${'é'.repeat(400_000)}` }];
    let lastCall;
    for (let turn = 0; turn < 20; turn++) {
      messages.push({ role: 'user', content: `${turn} ${'x'.repeat(2000)}` });
      ({ call: lastCall } = await caller.ask(ROUTES.chat, { messages }));
      await until(() => readMessagesOfCall(admin, lastCall));
    }

    const { transcript, messages: stored } = await until(async () => {
      const text = await readMessagesOfCall(admin, lastCall);
      return text.messages.at(-1).role === 'reply' && text;
    });
    expect(stored.slice(1, -1)).toEqual(messages.map(({ role, content }) => ({ role, text: content })));
    const { calls, chars } = await admin.transcripts.get(transcript);
    expect([calls, chars < 450_000]).toEqual([20, true]);
  });

  it('is only for its owner, has no keys or images, and can be erased while the cost stays', async () => {
    const caller = await Caller.create();
    const picture = { type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(9000)}` } };
    const content = [{ type: 'text', text: `The secret word is tulip. ${caller.token} ${provider.key}` }, picture];
    const { call } = await caller.ask(ROUTES.chat, { messages: [{ role: 'user', content }] });
    const [owner, other] = [await clientAs('own', 'operator', caller.id), await clientAs('other', 'operator')];
    const { transcript, messages } = await until(() => readMessagesOfCall(owner, call));
    expect(messages[1].text).toMatch(/tulip\. \[key\] \[key\].*"type":"image","leftOutChars"/);

    expect(await readMessagesOfCall(other, call)).toBeUndefined();
    await expect(other.transcripts.messages(transcript)).rejects.toMatchObject({ code: 'forbidden' });
    await expect(other.transcripts.delete(transcript)).rejects.toMatchObject({ code: 'forbidden' });
    const trailOf = async (client) => JSON.stringify(await client.events({ newestFirst: true }));
    expect([await trailOf(other), await trailOf(admin)].map((trail) => trail.includes('tulip'))).toEqual([false, true]);

    await owner.transcripts.delete(transcript);
    await until(async () => !(await trailOf(admin)).includes('tulip'));
    expect(await readMessagesOfCall(admin, call)).toBeUndefined();
    expect((await other.calls.get(call)).costUsd).toBeGreaterThan(0);

    const later = await caller.ask(ROUTES.chat);
    expect((await until(() => readMessagesOfCall(owner, later.call))).transcript).not.toBe(transcript);
  });
});

it('adds spending up by each group, as a table, as CSV and in an activity', async () => {
  const caller = await Caller.create({ usd: 5 });
  await admin.agents.register(caller.id, { name: 'r', version: '1', labels: { team: '=cmd()', 'odd\0': 'é' } });
  provider.answer = () => ({ tokens: 1000 });
  for (const route of [ROUTES.chat, ROUTES.chat, ROUTES.messages]) await caller.ask(route);
  await caller.ask(ROUTES.responses, { tools: [{ type: 'web_search' }] });
  await caller.ended(3);

  const groupsBy = async (by) =>
    (await admin.spend({ by, agent: caller.id })).items.map(({ key, calls }) => [key, calls]);
  expect(await groupsBy('model')).toEqual([
    ['gpt-4o', 2],
    ['claude-haiku-4-5', 1],
  ]);
  expect((await groupsBy('label')).sort()).toEqual([
    ['odd\0=é', 3],
    ['team==cmd()', 3],
  ]);
  for (const by of ['agent', 'owner']) expect(await groupsBy(by)).toEqual([[caller.id, 3]]);
  for (const by of ['run', 'item']) expect(await groupsBy(by)).toEqual([['', 3]]);
  expect((await groupsBy('day'))[0][0]).toMatch(/^\d{4}-\d\d-\d\d$/);
  const firstPage = await admin.spend({ by: 'model', label: 'team==cmd()', limit: 1 });
  expect(await admin.spend({ by: 'model', label: 'team==cmd()', cursor: firstPage.next })).toMatchObject({
    items: [{ calls: 1 }],
    next: null,
  });

  const [table, csv, activity] = await Promise.all([
    cli('spend', '--agent', caller.id),
    cli('spend', '--agent', caller.id, '--by', 'model', '--csv'),
    cli('agent', 'activity', caller.id),
  ]);
  expect(table.stdout).toMatch(new RegExp(`${caller.id} +\\$0.0252 +3 [^]*${caller.id} +ok +0% +\\$0.0252 +\\$5.00`));
  expect(csv.stdout).toMatch(/^\ufeffmodel,costUsd,calls.*\r\n"gpt-4o",0.020\d+,2,/);
  expect(activity.stdout).toMatch(
    /bootstrap .*registered[^]*\$0.01.* called gpt-4o [^]*was refused a call[^]*\$0.0252 for 3 model calls/,
  );
  expect(await dev.api.metric(`wakeline_budget_spent_usd{budget="${caller.id}"}`)).toBeCloseTo(caller.billUsd, 8);
});

it('prices the past calls of a model once it has a price, and counts them in a new budget', async () => {
  const caller = await Caller.create();
  await caller.ask(ROUTES.chat, { model: 'own-7b' });
  expect(await caller.ended(1)).toMatchObject([{ costUsd: null, price: null }]);
  expect((await admin.spend({ agent: caller.id })).items).toMatchObject([{ costUsd: 0, unpricedCalls: 1 }]);

  await admin.prices.set('own', { model: 'own-*', inputUsdPerMillion: 1, outputUsdPerMillion: 1 });
  expect((await cli('price', 'backdate', 'own')).stdout).toContain('Corrected 1 call');
  await admin.budgets.set(caller.id, { usd: 1, per: 'month', agent: caller.id });
  expect((await admin.budgets.get(caller.id)).spentUsd).toBeCloseTo(caller.billUsd, 9);
});

it('corrects a budget that was set between a call and its price', async () => {
  const caller = await Caller.create();
  await caller.ask(ROUTES.chat, { model: 'late-7b' });
  await caller.ended(1);
  await admin.budgets.set(caller.id, { usd: 1, per: 'month', agent: caller.id });
  await admin.prices.set('late', { model: 'late-7b', inputUsdPerMillion: 1, outputUsdPerMillion: 1 });
  await cli('price', 'backdate', 'late');
  await until(async () => (await admin.budgets.get(caller.id)).spentUsd > 0);

  await caller.ask(ROUTES.chat, { model: 'late-7b' });
  await caller.ended(2);
  await until(async () => (await admin.budgets.get(caller.id)).heldUsd === 0);
  expect((await admin.budgets.get(caller.id)).spentUsd).toBeCloseTo(caller.billUsd, 9);
});

it("keeps the surcharge of a service tier under an admin's price", async () => {
  const caller = await Caller.create();
  await admin.prices.set('deal', { model: 'gpt-5.1', inputUsdPerMillion: 1, outputUsdPerMillion: 5 });
  await caller.ask(ROUTES.chat, { model: 'gpt-5.1' });
  await caller.ask(ROUTES.chat, { model: 'gpt-5.1', service_tier: 'priority' });
  expect((await caller.ended(2)).map(({ price }) => price.outputUsdPerMillion)).toEqual([5, 10]);
});

it('holds all the text of a message that says it is an image', async () => {
  const caller = await Caller.create({ usd: 0.1 });
  const messages = [{ role: 'user', type: 'image_url', content: caller.id.repeat(50_000) }];
  expect((await caller.ask(ROUTES.chat, { messages })).status).toBe(402);
});

it('lists the calls that have only an estimate', async () => {
  const caller = await Caller.create();
  await caller.ask(ROUTES.chat);
  provider.answer = () => ({ breaks: true });
  await caller.ask(ROUTES.chat);
  await caller.ended(2);
  expect((await admin.calls.list({ agent: caller.id, estimated: true })).items).toMatchObject([{ outcome: 'failed' }]);
});

it('shows a budget as it is after a correction, and money in events as dollars', async () => {
  provider.answer = () => ({ tokens: 5000 });
  const caller = await Caller.create({ usd: 0.01 });
  const { call } = await caller.ask(ROUTES.chat);
  expect((await caller.ask(ROUTES.chat)).status).toBe(402);
  await until(async () => (await admin.budgets.get(caller.id)).state === 'reached');
  expect((await cli('call', 'events', call)).stdout).toMatch(/cost=usd=\$0\.00\d/);

  await admin.calls.correct(call, { inputTokens: 1, outputTokens: 1 });
  await until(async () => (await admin.budgets.get(caller.id)).state === 'ok');
  expect((await cli('spend', '--by', 'day', '--csv')).stdout).toMatch(/\r\n\d{4}-\d\d-\d\d,/);
});
