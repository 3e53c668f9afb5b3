import { BillingProvider, defer, until } from '@testing';
import { Client, readMessagesOfCall } from '@wakeline/sdk';
import { Cluster, ready, SERVICES, violations } from './cluster.js';
import { Manifests } from './manifests.js';
import { callModel } from './proxy-call.js';
import { newSecrets, tempFile } from './tools.js';

const ANSWERED = { status: 200, text: expect.stringContaining('Hello there') };
const AGENT_PROGRAM = `
  await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
    body: JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: 'from a pod' }] }),
  });
  setInterval(() => {}, 60_000);`;
let cluster, nats, services, provider, admin, proxyUrl, token;

const podOf = (service) => services.find(({ name }) => name.startsWith(`${service}-`));
const metricsOf = async (service) => (await podOf(service).api.get('/metrics')).body.split('\n');
const endedCall = (id) =>
  until(async () => {
    const call = await admin.calls.get(id);
    return call.outcome && call;
  });

beforeAll(async () => {
  const { secret, adminToken } = await newSecrets();
  provider = await BillingProvider.start();
  defer(() => provider.close());
  const { WAKELINE_OPENAI_PLATFORM_URL, OPENAI_PLATFORM_API_KEY } = provider.env;
  const manifests = await Manifests.render('small');
  const { data: settings } = manifests.ofKind('ConfigMap').find(({ data }) => data.WAKELINE_NATS_URL);
  // With no drain, only the proxy's own grace keeps a call alive after SIGTERM.
  Object.assign(settings, { WAKELINE_OPENAI_PLATFORM_URL, WAKELINE_DRAIN_MS: '0' });
  cluster = new Cluster(manifests, { wakeline: secret, 'wakeline-providers': { OPENAI_PLATFORM_API_KEY } });
  await cluster.startPostgres();
  nats = await cluster.start('nats');
  services = await cluster.start(...SERVICES);
  await ready([...nats, ...services]);

  admin = new Client({ url: cluster.network.localize('http://wakeline:7420'), token: adminToken });
  proxyUrl = cluster.network.localize('http://proxy.wakeline:7420');
  ({ token } = await admin.tokens.create('scout', { role: 'agent' }));
});

it('counts unrecorded calls from zero, so that the first one raises its alert', async () => {
  const lines = ['cost', 'transcript'].map((part) => `wakeline_proxy_unrecorded_total{part="${part}"} 0`);
  expect(await metricsOf('proxy')).toEqual(expect.arrayContaining(lines));
});

it('serves a call with a mounted key, under a budget that counts an earlier call, and keeps its transcript', async () => {
  await endedCall((await callModel(proxyUrl, token, 'before the budget')).call);
  await admin.budgets.set('scout', { usd: 1, per: 'total', agent: 'scout' });
  expect(provider.billUsd()).toBeGreaterThan(0);
  expect((await admin.budgets.get('scout')).spentUsd).toBeCloseTo(provider.billUsd(), 8);

  const answer = await callModel(proxyUrl, token, 'under the budget');
  expect(answer).toMatchObject(ANSWERED);
  expect(await endedCall(answer.call)).toMatchObject({ agent: 'scout', outcome: 'succeeded' });
  await until(async () => (await admin.budgets.get('scout')).heldUsd === 0);
  expect((await admin.budgets.get('scout')).spentUsd).toBeCloseTo(provider.billUsd(), 8);
  const { messages } = await until(() => readMessagesOfCall(admin, answer.call));
  expect(messages.slice(-2)).toEqual([
    { role: 'user', text: 'under the budget' },
    { role: 'reply', text: 'Hello there' },
  ]);
});

it('shows a budget that is near and then reached in the metrics, and refuses a call past it', async () => {
  const setLimit = (usd) => admin.budgets.set('scout', { usd, per: 'total', agent: 'scout' });
  const shows = (line) => until(async () => (await metricsOf('lifecycle')).includes(line));
  await shows('wakeline_budget_near{budget="scout"} 0');
  await setLimit(provider.billUsd() * 1.1);
  await shows('wakeline_budget_near{budget="scout"} 1');
  await shows('wakeline_budget_reached{budget="scout"} 0');

  expect(await callModel(proxyUrl, token, 'past the budget')).toMatchObject({ status: 402 });
  expect(provider.requestsWith('past the budget')).toEqual([]);
  await shows('wakeline_budget_reached{budget="scout"} 1');
  await admin.budgets.delete('scout');
});

it('erases a transcript', async () => {
  const [{ id }] = (await admin.transcripts.list({ agent: 'scout' })).items;
  await admin.transcripts.delete(id);
  await until(async () => (await admin.events({ type: 'wakeline.transcript.erased.v1' })).items.length === 1);
  expect(JSON.stringify(await admin.events({ kind: 'transcript' }))).not.toContain('under the budget');
});

it('answers at the address that a worker is given', async () => {
  expect(await callModel(podOf('worker').env.WAKELINE_PROXY_URL, token, 'hello')).toMatchObject(ANSWERED);
});

it("records the calls of the example agent's program under the pod's name, once it has --proxy", async () => {
  const { args } = cluster.manifests.template('example-agent').spec.containers[0];
  args.splice(args.indexOf('--'), Infinity, '--proxy', '--', process.execPath, tempFile('agent.mjs', AGENT_PROGRAM));
  const [agent] = await cluster.start('example-agent');
  await until(async () => (await admin.calls.list({ agent: agent.name, outcome: 'succeeded' })).items.length === 1);
  expect(provider.requestsWith('from a pod')).toHaveLength(1);
  expect(await agent.child.kill('SIGTERM')).toBe(0);
});

it('finishes and records a call that is under way when its pod is told to stop', async () => {
  const proxy = podOf('proxy');
  provider.answer = () => ({ endAfter: until(async () => (await proxy.probe('readinessProbe')) === 503) });
  const answering = callModel(proxyUrl, token, 'while stopping');
  await until(() => provider.requestsWith('while stopping').length === 1);
  expect(await proxy.child.kill('SIGTERM')).toBe(0);

  const answer = await answering;
  expect(answer).toMatchObject(ANSWERED);
  expect(await endedCall(answer.call)).toMatchObject({ outcome: 'succeeded' });
  await until(() => readMessagesOfCall(admin, answer.call));
});

it('caused no permission violation in NATS during the tests above', () => {
  expect(violations(nats)).toEqual([]);
});
