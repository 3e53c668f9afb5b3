import { readFileSync } from 'node:fs';
import { Api, BillingProvider, defer, ProviderServer, repeatBack, tempDir, until, wakeline } from '@testing';
import { Client, readMessagesOfCall } from '@wakeline/sdk';
import { BOARD_ID, Repository } from '../../faults/cluster/repository.js';
import { Cluster, ready, SERVICES, violations } from './cluster.js';
import { Manifests } from './manifests.js';
import { callModel } from './proxy-call.js';
import { newSecrets, tempFile } from './tools.js';

/** More than one NATS message can hold. */
const LARGE = Math.ceil(1.1 * 2 ** 20);
const SKILLS = {
  fill: { command: [process.execPath, '-e', `process.stdout.write('x'.repeat(${LARGE}))`] },
  count: { command: ['wc', '-c'], output: 'json' },
};

describe.each([
  ['small', 1, 1],
  ['ha', 3, 2],
])('the overlay %s, as local processes', (overlay, nodes, replicas) => {
  let cluster, nats, services, agent, admin, adminToken, provider, billing, repository;

  const cli = async (args, env) => {
    const { code, stdout, stderr } = await wakeline([...args, '--json'], {
      WAKELINE_TOKEN: adminToken,
      ...env,
    }).result();
    if (code !== 0) throw new Error(stdout + stderr);
    return JSON.parse(stdout);
  };

  beforeAll(async () => {
    const secrets = await newSecrets();
    adminToken = secrets.adminToken;
    provider = await ProviderServer.start('openai-compatible');
    const manifests = await Manifests.render(overlay);
    // Only the worker gets this address, because a proxy that had it would send all of its OpenAI calls there.
    manifests.template('worker').spec.containers[0].env.push({ name: 'WAKELINE_OPENAI_URL', value: provider.url });
    manifests.template('worker').spec.containers[0].env.push({
      name: 'WAKELINE_SKILLS_FILE',
      value: tempFile('skills.json', JSON.stringify({ skills: SKILLS })),
    });
    repository = await Repository.create();
    for (const [name, value] of Object.entries(await repository.createWorkerEnv('worker')))
      manifests.template('worker').spec.containers[0].env.push({ name, value });
    billing = await BillingProvider.start();
    defer(() => billing.close());
    for (const [name, value] of Object.entries(billing.env))
      manifests.template('proxy').spec.containers[0].env.push({ name, value });
    cluster = new Cluster(manifests, {
      wakeline: secrets.secret,
      'wakeline-providers': { OPENAI_API_KEY: provider.key },
    });
    admin = new Api(cluster.network.localize('http://wakeline:7420'), adminToken);
    await cluster.startPostgres();
    services = await cluster.start(...SERVICES);
  });

  afterAll(() => Promise.all([agent, ...services, ...(nats ?? [])].map((pod) => pod?.child.kill('SIGKILL'))));

  it('has services that are alive, and not ready, until NATS comes', async () => {
    expect(services).toHaveLength(SERVICES.length * replicas);
    for (const pod of services) {
      await until(async () => (await pod.probe('startupProbe')) === 200);
      expect([await pod.probe('livenessProbe'), await pod.probe('readinessProbe')]).toEqual([200, 503]);
    }
    nats = await cluster.start('nats');
    await ready([...nats, ...services]);
    for (const pod of nats) {
      await until(async () => (await pod.probe('startupProbe')) === 200);
      expect(await pod.probe('livenessProbe')).toBe(200);
    }
  });

  it('syncs each write, on every node that keeps the log', async () => {
    expect(nats).toHaveLength(nodes);
    for (const { api } of nats) {
      const {
        config,
        account_details: [account],
      } = (await api.get('/jsz?streams=true&config=true')).body;
      expect(config.sync_always).toBe(true);
      expect(account.stream_detail.find(({ name }) => name === 'WAKELINE').config.num_replicas).toBe(nodes);
    }
    const { items } = (await admin.get('/v1/findings')).body;
    expect(items.find(({ check }) => check === 'fsync').status).toBe('ok');
  });

  it("runs the example agent under its pod's name and token, and gives it orders", async () => {
    [agent] = await cluster.start('example-agent');
    await ready([agent]);
    await admin.reaches(agent.name, 'running');
    const stream = await admin.stream('/v1/events');
    for (const [order, state] of [
      ['pause', 'paused'],
      ['resume', 'running'],
    ]) {
      await admin.must(agent.name, order);
      await admin.reaches(agent.name, state);
      expect(await agent.probe('livenessProbe')).toBe(200);
    }
    await until(() => stream.items.some(({ event }) => event.data.to === 'paused'));
    const [registered] = await admin.history(agent.name);
    expect(registered.authid).toContain('system:serviceaccount:wakeline:example-agent');
  });

  it("lets that pod's token act as no other agent", async () => {
    const pod = admin.as(readFileSync(agent.env.WAKELINE_TOKEN_FILE, 'utf8'));
    expect((await pod.get(`/v1/agents/${agent.name}`)).status).toBe(200);
    expect((await pod.command('other', 'register', { name: 'other', version: '1' })).status).toBe(403);
    expect((await pod.get('/v1/findings')).status).toBe(403);
    await until(async () => JSON.stringify(await admin.read('/v1/events?kind=denial')).includes('example-agent'));
  });

  it("refuses a request with no token, and one with a service's own Kubernetes token", async () => {
    for (const token of [undefined, readFileSync(services[0].env.WAKELINE_OIDC_TOKEN_FILE, 'utf8')])
      expect((await admin.as(token).get('/v1/agents')).status).toBe(401);
  });

  it('serves a NATS client that has a token', async () => {
    const { token } = await cli(['token', 'create', 'ci', '--role', 'operator', '--url', admin.url]);
    const env = { ...cluster.asNatsUser('client'), WAKELINE_TOKEN: token };
    const url = ['--url', env.WAKELINE_NATS_URL];
    expect(await cli(['agent', 'register', 'by-nats', '--name', 'n', '--version', '1', ...url], env)).toMatchObject({
      revision: 1,
    });
    expect(await cli(['agent', 'get', 'by-nats', ...url], env)).toMatchObject({ id: 'by-nats' });
  });

  it('holds a conversation with a mounted key: long, streamed, aborted, and then erased', async () => {
    const client = new Client({ url: admin.url, token: adminToken });
    const { conversations, settings } = client;
    await settings.change('default', {
      provider: 'openai-compatible',
      model: 'test',
      ownerTokensPerDay: 1e9,
      contextTokens: 2e6,
    });
    await until(async () => (await settings.validate('default')).valid);
    const { position: after } = await conversations.create('talk');
    const stream = await admin.stream(`/v1/conversations/talk/stream?after=${after}`);

    const long = 'word '.repeat(250_000);
    provider.answer = repeatBack;
    await conversations.send('talk', { text: long });
    await until(() => stream.items.some(({ type }) => type === 'end'));
    provider.answer = (_, reply) => reply.text('so far');
    const { position } = await conversations.send('talk', { text: 'and then?' });
    await until(() => stream.items.some(({ text }) => text === 'so far'));
    for await (const { text } of client.stream('talk', { after: position })) if (text === 'so far') break;
    await conversations.abort('talk');
    const items = [];
    for (const from of [0, 1, 2, 3]) items.push(...(await conversations.messages('talk', { from, limit: 1 })).items);
    expect(items.map(({ text, outcome }) => [text.replace(long, 'LONG'), outcome])).toEqual([
      ['LONG', undefined],
      ['re: LONG', 'completed'],
      ['and then?', undefined],
      ['so far', 'aborted'],
    ]);
    expect(provider.requests.map(({ key }) => key)).toEqual([provider.key, provider.key]);
    expect(await cli(['verify'], cluster.asNatsUser('backup'))).toMatchObject({ ok: true, blobs: 2 });

    await conversations.delete('talk');
    await until(async () => (await client.events({ type: 'wakeline.conversation.erased.v1' })).items.length === 1);
    expect((await client.events({ kind: 'conversation' })).items).toHaveLength(2);
  });

  it('completes a run with a large output, and erases its memory once that is forgotten', async () => {
    const client = new Client({ url: admin.url, token: adminToken });
    const { blueprints, runs, memories } = client;
    const steps = [
      { id: 'fill', skill: 'fill' },
      { id: 'count', skill: 'count', input: '${{ steps.fill.output }}' },
    ];
    const remember = { size: '${{ steps.count.output }} bytes' };
    await blueprints.publish('large', { definition: { id: 'large', goal: 'Measure a text', steps, remember } });
    await runs.start('large-1', { blueprint: 'large' });
    await until(async () => (await runs.get('large-1')).state === 'ended');
    expect(await runs.get('large-1')).toMatchObject({ outcome: 'succeeded', error: null });
    const [{ output }] = (await runs.trace('large-1', { limit: 1 })).items;
    expect(output.replace('x'.repeat(LARGE), 'LARGE')).toBe('LARGE');
    expect(await blueprints.get('large')).toMatchObject({ succeeded: 1, failed: 0 });

    const { id, text } = await until(async () => (await memories.list({ run: 'large-1', key: 'size' })).items[0]);
    expect(text).toBe(`${LARGE} bytes`);
    await memories.forget(id, {});
    const history = async (more) => (await client.events({ kind: 'memory', id, ...more })).items;
    await until(async () => (await history({ type: 'wakeline.memory.erased.v1' })).length === 1);
    expect(await history()).toHaveLength(2);
    await expect(memories.get(id)).rejects.toMatchObject({ code: 'not_found' });
    expect(violations(nats)).toEqual([]);
  });

  it('has a worker merge what lands on a board', async () => {
    const { boards } = new Client({ url: admin.url, token: adminToken });
    await boards.create(BOARD_ID, { bundleEveryMs: 1000 });
    await boards.add(BOARD_ID, { item: 'greeting', title: 'Greet' });
    const { item, branch } = await boards.pop(BOARD_ID, { agent: 'coder' });
    const commit = await repository.commitAndPush(await repository.clone('coder'), item, branch, null);
    await boards.land(BOARD_ID, { agent: 'coder', item, commit });
    await until(async () => (await boards.get(BOARD_ID)).merged === 1);
    expect((await repository.readRemote()).files).toEqual(['greeting']);
    expect(violations(nats)).toEqual([]);
  });

  it('counts the calls of every replica of the proxy in one budget, and keeps their transcripts', async () => {
    const client = new Client({ url: admin.url, token: adminToken });
    const { token } = await client.tokens.create('caller', { role: 'agent' });
    await client.budgets.set('caller', { usd: 1, per: 'total', agent: 'caller' });
    for (const { name, api } of services.filter(({ name }) => name.startsWith('proxy'))) {
      const { status, call } = await callModel(api.url, token, name);
      expect(status).toBe(200);
      const { messages } = await until(() => readMessagesOfCall(client, call));
      expect(messages).toContainEqual({ role: 'user', text: name });
    }
    expect(billing.requests).toHaveLength(replicas);
    await until(async () => (await client.budgets.get('caller')).heldUsd === 0);
    expect((await client.budgets.get('caller')).spentUsd).toBeCloseTo(billing.billUsd(), 8);
  });

  it('takes snapshots, answers about the past, rebuilds, and verifies', async () => {
    await admin.create('busy', 'starting', ...Array(10).fill(['running', 'paused']).flat());
    expect(await admin.read(`/v1/agents/busy?at=${admin.position - 1}`)).toMatchObject({ state: 'running' });
    for (const view of ['audit', 'runs', 'memories', 'boards', 'calls', 'transcripts'])
      await cli(['rebuild', view, '--url', admin.url]);
    expect(await cli(['verify'], cluster.asNatsUser('backup'))).toMatchObject({ ok: true });
  });

  it('serves views without lifecycle, and resumes streams and a backup when lifecycle is back', async () => {
    const { token } = await cli(['token', 'create', 'unused', '--role', 'viewer', '--url', admin.url]);
    const stream = await admin.stream('/v1/events');
    const lifecycles = services.filter(({ name }) => name.startsWith('lifecycle'));
    await Promise.all(lifecycles.map(({ child }) => child.kill('SIGKILL')));
    services = services.filter((pod) => !lifecycles.includes(pod));
    const backingUp = cli(['backup', tempDir()], cluster.asNatsUser('backup'));

    expect((await admin.get('/v1/agents/busy')).body).toMatchObject({ id: 'busy' });
    const firstUse = admin.as(token);
    await until(async () =>
      /the lifecycle service, and none is running/.test((await firstUse.get('/v1/agents')).body.detail),
    );

    services.push(...(await cluster.start('lifecycle')));
    await ready(services);
    expect((await backingUp).added).toBeGreaterThan(20);
    await admin.create('returned', 'starting');
    await admin.reaches('returned', 'starting');
    await until(() => stream.items.some(({ event }) => event.source === '/agents/returned'));
  });

  it('serves each metric that the alerts name', async () => {
    const pages = await Promise.all(services.map(({ api }) => api.get('/metrics')));
    const served = pages.flatMap(({ body }) => body.match(/(?<=^# TYPE )\w+|^\w+_bucket/gm));
    const named = readFileSync('deploy/alerts.yml', 'utf8').match(/\bwakeline_\w+/g);
    expect(named.filter((name) => !served.includes(name))).toEqual([]);
  });

  it('stops the agent and the services on SIGTERM', async () => {
    expect(await agent.child.kill('SIGTERM')).toBe(0);
    await admin.reaches(agent.name, 'stopped');
    expect(await Promise.all(services.map(({ child }) => child.kill('SIGTERM')))).toEqual(services.map(() => 0));
  });

  it('caused no permission violation in NATS during the tests above', () => {
    expect(violations(nats)).toEqual([]);
  });
});
