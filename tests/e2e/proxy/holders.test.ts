// The calls of programs under `exec`, of conversations and of runs, and what becomes of calls when a proxy dies.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ADMIN_TOKEN, bearer, defer, freePort, serve, tempDir, until, wakeline } from '@testing';
import { Client, readMessagesOfCall } from '@wakeline/sdk';
import { Worker, workflow } from '../../../apps/worker/src/package.js';
import { admin, Caller, dev, gate, provider, ROUTES } from './fixture.js';

const ignore = () => undefined;
const startProxy = (more) =>
  serve('proxy', { ...provider.env, WAKELINE_NATS_URL: dev.natsUrl, WAKELINE_TOKEN: ADMIN_TOKEN, ...more });
const ended = (id) => until(() => admin.runs.get(id).then((run) => run.outcome && run));

function host(pool, workflows) {
  const logger = { info: ignore, warn: ignore, error: ignore };
  const worker = new Worker({ url: dev.url, token: ADMIN_TOKEN, env: {}, graceMs: 0, logger, pool, workflows });
  defer(() => worker.stop());
  return worker;
}

/** Asks as any SDK would, and returns the reply's id, which the stand-in never gives twice. */
async function ask({ baseURL, apiKey }, text, route = ROUTES.chat, signal) {
  const response = await fetch(`${baseURL}/chat/completions`, {
    method: 'POST',
    headers: bearer(apiKey),
    signal,
    body: JSON.stringify(route.body(text)),
  });
  return /chatcmpl-\d+/.exec(await response.text())?.[0] ?? response.status;
}

beforeEach(() => (provider.answer = () => ({})));

it("gives a program a key in place of the provider's, which ends with a pause that never arrives, and with the lease", async () => {
  const script = join(tempDir(), 'agent.mjs');
  writeFileSync(script, 'console.log(JSON.stringify(process.env)); setInterval(() => {}, 1000);');
  const args = [
    'exec',
    '--url',
    dev.url,
    '--proxy',
    '--id',
    'researcher',
    '--ttl-ms',
    4000,
    '--',
    process.execPath,
    script,
  ];
  const exec = wakeline(args, { ...provider.env, OPENAI_API_KEY: provider.key, WAKELINE_TOKEN: ADMIN_TOKEN });
  const json = await exec.prints(/^\{.*\}$/m);
  expect([json.includes(provider.key), json.includes(ADMIN_TOKEN)]).toEqual([false, false]);

  const { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey } = JSON.parse(json);
  const call = () => ask({ baseURL, apiKey }, 'researcher');
  expect(await call()).toMatch('chatcmpl');
  await until(async () => (await admin.agents.get('researcher')).state === 'running');
  exec.process.kill('SIGSTOP');
  await admin.agents.pause('researcher');
  expect(await call()).toBe(403);

  await exec.kill('SIGKILL');
  await until(async () => (await admin.agents.get('researcher')).lease === null);
  expect(await call()).toBe(403);
  expect((await admin.calls.list({ agent: 'researcher' })).items).toMatchObject([
    { owner: 'bootstrap', outcome: 'succeeded' },
  ]);
});

it('keeps a cap with two proxies, one of which is killed with calls open', async () => {
  const doomed = await startProxy();
  const caller = await Caller.create({ usd: 0.1 });
  const never = gate();
  provider.answer = () => ({ tokens: 300, endAfter: never.opened });
  const open = Array.from({ length: 4 }, () =>
    caller.ask(ROUTES.chatStream, ROUTES.chat.limit(400), doomed.url).catch(ignore),
  );
  await until(() => provider.requestsWith(caller.id).length === 4);
  await doomed.child.kill('SIGKILL');
  await Promise.all(open);

  provider.answer = () => ({ tokens: 300 });
  const askUntilRefused = async () => {
    while ((await caller.ask(ROUTES.chat, ROUTES.chat.limit(400))).status === 200);
  };
  await Promise.all(Array.from({ length: 4 }, askUntilRefused));
  const calls = await caller.ended(provider.requestsWith(caller.id).length);
  expect(calls.filter(({ outcome }) => outcome === 'lost')).toHaveLength(4);

  const [{ costUsd, unconfirmedUsd }] = (await admin.spend({ agent: caller.id })).items;
  expect(caller.billUsd).toBeGreaterThan(0.09);
  expect(caller.billUsd).toBeLessThanOrEqual(Math.min(0.1, costUsd + unconfirmedUsd));
  expect(await admin.budgets.get(caller.id)).toMatchObject({ heldUsd: 0 });
});

it('lets open calls end before it stops, and records no text if that is turned off', async () => {
  const proxy = await startProxy({ WAKELINE_PROXY_TRANSCRIPTS: 'false' });
  const caller = await Caller.create();
  provider.answer = () => ({ tokens: 50, tokenMs: 20 });
  const asking = caller.ask(ROUTES.chatStream, {}, proxy.url);
  await until(() => provider.requestsWith(caller.id).length === 1);
  expect(await proxy.child.kill('SIGTERM')).toBe(0);
  expect((await asking).text).toContain('[DONE]');
  expect(await caller.ended(1)).toMatchObject([{ outcome: 'succeeded', outputTokens: 50 }]);
  expect((await admin.transcripts.list({ agent: caller.id })).items).toEqual([]);
});

it('charges nothing if the provider is not there, and says what a missing key needs', async () => {
  const proxy = await startProxy({
    WAKELINE_OPENAI_PLATFORM_URL: `http://127.0.0.1:${await freePort()}/v1`,
    ANTHROPIC_API_KEY: '',
  });
  const caller = await Caller.create({ usd: 1 });
  expect(await caller.ask(ROUTES.chat, {}, proxy.url)).toMatchObject({
    status: 502,
    text: expect.stringContaining('ECONNREFUSED'),
  });
  expect(await caller.ask(ROUTES.messages, {}, proxy.url)).toMatchObject({
    status: 403,
    text: expect.stringContaining('secret set anthropic'),
  });
  expect(await caller.ended(1)).toMatchObject([{ outcome: 'failed', costUsd: 0, unconfirmedUsd: 0 }]);
});

it('prefers a compatible server to OpenAI, and gives it a capped limit in the field that all such servers know', async () => {
  const { WAKELINE_OPENAI_PLATFORM_URL: url } = provider.env;
  const proxy = await startProxy({
    WAKELINE_OPENAI_URL: url,
    OPENAI_API_KEY: provider.key,
  });
  const limitsSentFor = async (caller) => {
    await caller.ask(ROUTES.chat, { max_completion_tokens: 7 }, proxy.url);
    const [{ body }] = provider.requestsWith(caller.id);
    return [body.max_completion_tokens, body.max_tokens];
  };
  expect(await limitsSentFor(await Caller.create())).toEqual([7, undefined]);
  expect(await limitsSentFor(await Caller.create({ usd: 1 }))).toEqual([undefined, 7]);

  const capped = await Caller.create({ usd: 1 });
  const embedding = { model: 'text-embedding-3-small', input: capped.id };
  expect((await capped.post('openai/v1/embeddings', embedding, { url: proxy.url })).status).toBe(200);
});

describe('run.model() under a budget', () => {
  const modelThat = (doStream) => ({ specificationVersion: 'v3', provider: 'openai', modelId: 'gpt-4o', doStream });
  const streamOf = (...parts) => ({ stream: ReadableStream.from(parts) });

  async function runWith(id, model) {
    host(id, [workflow(id, (run) => run.model(model).doStream({ prompt: [] }).then(ignore))]);
    await admin.runs.start(id, { workflow: id, pool: id, budget: { usd: 5 } });
    const { outcome } = await ended(id);
    const listCalls = async () => (await admin.calls.list({ run: id })).items;
    await until(async () => (await listCalls()).filter((call) => call.outcome).length > 0);
    return { outcome, call: (await listCalls()).at(-1) };
  }

  it("lowers the cap's limit to what the model can write", async () => {
    const limits = [];
    const model = modelThat(async ({ maxOutputTokens }) => {
      limits.push(maxOutputTokens);
      const refusal = new Error('max_tokens is too large. This model supports at most 16384 completion tokens');
      if (maxOutputTokens > 16_384) throw Object.assign(refusal, { statusCode: 400, isRetryable: false });
      return streamOf({ type: 'finish', usage: { inputTokens: { total: 1 }, outputTokens: { total: 1 } } });
    });
    expect([(await runWith('lowered', model)).outcome, limits]).toEqual(['succeeded', [32_768, 16_384]]);
  });

  it('charges a stream that fails after it has written', async () => {
    const error = { code: 502, message: 'Gone', isRetryable: false };
    const model = modelThat(async () =>
      streamOf({ type: 'text-delta', delta: 'Some words' }, { type: 'error', error }),
    );
    expect((await runWith('broken', model)).call).toMatchObject({ outcome: 'failed', estimated: true });
  });

  it('charges nothing for a request that the AI SDK never sent', async () => {
    const error = Object.assign(new Error('No key'), { name: 'AI_LoadAPIKeyError', isRetryable: false });
    const { call } = await runWith(
      'unsent',
      modelThat(() => Promise.reject(error)),
    );
    expect(call).toMatchObject({ outcome: 'failed', costUsd: 0, unconfirmedUsd: 0 });
  });
});

it('charges a conversation to the same budget, and shows its calls only to its owner', async () => {
  await admin.settings.change('default', { provider: 'anthropic', model: 'claude-haiku-4-5' });
  const clientOf = async (id) =>
    new Client({ url: dev.url, token: (await admin.tokens.create(id, { role: 'operator' })).token });
  const [ada, bob] = [await clientOf('ada'), await clientOf('bob')];
  await admin.budgets.set('ada', { usd: 0.01, per: 'total', owner: 'ada' });
  provider.answer = () => ({ tokens: 5000 });
  await ada.conversations.create('chat', {});
  const turnAfter = async (text) => {
    await ada.conversations.send('chat', { text });
    return (await until(() => ada.conversations.get('chat').then((chat) => chat.openTurns.length === 0 && chat)))
      .lastTurn;
  };

  expect(await turnAfter('for-ada')).toMatchObject({ outcome: 'completed' });
  expect((await turnAfter('for-ada again')).error.message).toContain('the budget ada');
  expect(provider.billUsd('for-ada')).toBeLessThanOrEqual(0.01);
  const call = await until(async () => (await ada.calls.list({ owner: 'ada', outcome: 'succeeded' })).items[0]);
  expect(call.costUsd).toBeCloseTo(provider.billUsd('for-ada'), 8);

  expect((await bob.calls.list({ owner: 'ada', includeRefused: true })).items).toEqual([]);
  await expect(bob.calls.get(call.id)).rejects.toMatchObject({ code: 'forbidden' });
  const seenByBob = [
    await bob.events({ newestFirst: true }),
    await bob.spend(),
    await bob.spend({ agent: call.agent }),
  ];
  expect(JSON.stringify(seenByBob)).not.toContain(call.agent);
  expect((await bob.spend({ by: 'owner', owner: 'ada' })).items).toMatchObject([{ key: 'ada', calls: 1 }]);
});

describe('run.proxy()', () => {
  it('answers finished calls from the record after a takeover, streamed or not', async () => {
    const seen = [];
    const stall = gate();
    const loop = workflow('loop', async (run) => {
      const outer = run.proxy('openai');
      const first = await ask(outer, 'in-loop', ROUTES.chatStream);
      return run.step('agent', async () => {
        const inner = run.proxy('openai');
        const ids = [first, await ask(inner, 'in-loop'), await ask(inner, 'in-loop')];
        seen.push(ids);
        if (seen.length === 1) await stall.opened;
        return [...ids, await ask(inner, 'in-loop')];
      });
    });
    const doomed = host('takeover', [loop]);
    await admin.runs.start('loop', { workflow: 'loop', pool: 'takeover' });
    await until(() => seen.length === 1);
    await doomed.stop();
    host('takeover', [loop]);

    const { output, usage } = await ended('loop');
    expect([seen[1], output.slice(0, 3), new Set(output).size]).toEqual([seen[0], seen[0], 4]);
    const requests = provider.requestsWith('in-loop');
    expect([requests.length, usage.tokens]).toEqual([
      4,
      requests.reduce((sum, used) => sum + used.inputTokens + used.outputTokens, 0),
    ]);
    await until(async () => (await admin.spend({ by: 'run', run: 'loop' })).items[0]?.calls === 4);
  });

  it("never gives a later step a finished step's answer to the same request", async () => {
    const poll = workflow('poll', async (run) => {
      const shared = run.proxy('openai');
      const ids = [];
      for (const round of [1, 2, 3]) {
        ids.push(await run.step(`ask-${round}`, () => ask(shared, 'in-poll')));
        await run.signal('again');
      }
      return ids;
    });
    host('poll', [poll]);
    await admin.runs.start('poll', { workflow: 'poll', pool: 'poll' });
    for (const round of [1, 2, 3]) {
      await until(
        async () =>
          provider.requestsWith('in-poll').length === round && (await admin.runs.get('poll')).state === 'waiting',
      );
      await admin.runs.signal('poll', { name: 'again' });
    }
    expect(new Set((await ended('poll')).output).size).toBe(3);
  });

  it("never gives code outside a step a finished step's answer to the same request", async () => {
    const seen = [];
    const twice = workflow('twice', async (run) => {
      const shared = run.proxy('openai');
      seen.push([await run.step('first', () => ask(shared, 'in-twice')), await ask(shared, 'in-twice')]);
      await run.signal('again');
    });
    host('twice', [twice]);
    await admin.runs.start('twice', { workflow: 'twice', pool: 'twice' });
    await until(async () => (await admin.runs.get('twice')).state === 'waiting');
    await admin.runs.signal('twice', { name: 'again' });
    await ended('twice');
    expect([seen[1], new Set(seen[0]).size]).toEqual([seen[0], 2]);
  });

  it('lets a slow agent win a race with a wait, also in a replay', async () => {
    const winners = [];
    const race = workflow('race', async (run) => {
      const access = run.proxy('openai');
      async function agent() {
        await ask(access, 'in-race');
        await sleep(2500);
        await ask(access, 'in-race');
        return 'agent';
      }
      const stop = run.signal('stop');
      winners.push(await Promise.race([agent(), stop]));
      await Promise.all([stop, run.sleep('pause', 1)]);
      await run.signal('again');
    });
    host('race', [race]);
    await admin.runs.start('race', { workflow: 'race', pool: 'race' });
    await until(async () => (await admin.runs.get('race')).state === 'waiting');
    await admin.runs.signal('race', { name: 'stop', value: 'signal' });
    await admin.runs.signal('race', { name: 'again' });
    await ended('race');
    expect([winners, provider.requestsWith('in-race').length]).toEqual([['agent', 'agent'], 2]);
  });

  it('gives an SDK that has timed out the answer to its first try, and survives a request that is no URL', async () => {
    const slow = gate();
    provider.answer = () => ({ endAfter: slow.opened });
    const impatient = workflow('impatient', async (run) => {
      const access = run.proxy('openai');
      const { status } = await fetch(`${new URL(access.baseURL).origin}//`);
      const timeout = new AbortController();
      const firstTry = ask(access, 'in-impatient', ROUTES.chat, timeout.signal).catch(ignore);
      await until(() => provider.requestsWith('in-impatient').length === 1);
      timeout.abort();
      await firstTry;
      // The SDKs pause for this long before they try again.
      await sleep(500);
      const secondTry = ask(access, 'in-impatient');
      slow.open();
      return [status, await secondTry];
    });
    host('impatient', [impatient]);
    await admin.runs.start('impatient', { workflow: 'impatient', pool: 'impatient' });
    expect((await ended('impatient')).output).toEqual([502, expect.stringMatching('chatcmpl')]);
    expect(provider.requestsWith('in-impatient')).toHaveLength(1);
  });

  it("counts the calls of a schedule's run and of its child for whoever set the schedule", async () => {
    const { token } = await admin.tokens.create('cleo', { role: 'operator' });
    const cleo = new Client({ url: dev.url, token });
    const child = workflow('nightly-part', (run) => ask(run.proxy('openai'), 'in-nightly'));
    host('nightly', [child, workflow('nightly', (run) => run.child('part', child))]);
    await cleo.schedules.set('nightly', { every: '1d', start: { workflow: 'nightly', pool: 'nightly' } });
    await cleo.schedules.trigger('nightly');
    const call = await until(async () => (await admin.calls.list({ owner: 'cleo', outcome: 'succeeded' })).items[0]);
    const { messages } = await until(() => readMessagesOfCall(cleo, call.id));
    expect(messages).toContainEqual({ role: 'user', text: 'in-nightly' });
  });

  it("holds a run and its children to the run's dollars", async () => {
    provider.answer = () => ({ tokens: 400 });
    const child = workflow('child', async (run) => {
      const access = run.proxy('openai');
      while ((await ask(access, 'in-family')) !== 402);
    });
    host('family', [
      child,
      workflow('parent', (run) => Promise.all(['a', 'b', 'c'].map((name) => run.child(name, child)))),
    ]);
    await admin.runs.start('family', { workflow: 'parent', pool: 'family', budget: { usd: 0.02 } });
    expect((await ended('family')).outcome).toBe('succeeded');
    expect(provider.billUsd('in-family')).toBeLessThanOrEqual(0.02);
    expect(provider.billUsd('in-family')).toBeGreaterThan(0.019);
  });

  it('waits inside a step while its agent is paused', async () => {
    const paused = gate();
    let hasBegun = false;
    const patient = workflow('patient', (run) =>
      run.step('agent', async () => {
        hasBegun = true;
        await paused.opened;
        const access = run.proxy('openai');
        return [await ask(access, 'before-hold'), await ask(access, 'after-hold')];
      }),
    );
    host('patient', [patient]);
    await admin.runs.start('patient', { workflow: 'patient', pool: 'patient' });
    await until(async () => hasBegun && (await admin.agents.get('patient')).state === 'running');
    await admin.agents.pause('patient');
    await until(async () => (await admin.agents.get('patient')).state === 'paused');
    const heartbeats = () =>
      dev.api.metric('wakeline_commands_total{kind="run",verb="heartbeat",code="ok"}').then((count) => count || 0);
    const before = await heartbeats();
    paused.open();
    await until(async () => (await heartbeats()) >= before + 3);
    expect(provider.requestsWith('after-hold')).toEqual([]);

    await admin.agents.resume('patient');
    expect((await ended('patient')).outcome).toBe('succeeded');
  });
});

it('sends nothing to the provider while the ledger is down', async () => {
  const proxy = await startProxy();
  const caller = await Caller.create();
  expect((await caller.ask(ROUTES.chat, {}, proxy.url)).status).toBe(200);
  await caller.ended(1);
  await dev.child.kill('SIGTERM');
  expect((await caller.ask(ROUTES.chat, {}, proxy.url)).status).toBeGreaterThanOrEqual(503);
  expect(provider.requestsWith(caller.id)).toHaveLength(1);
});
