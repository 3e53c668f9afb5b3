import { wakeline } from '@testing';
import { Client } from '@wakeline/sdk';
import { callProxyFrom, converse, exampleAgentIs, runBlueprint, verify } from './checks.js';
import { Guide } from './guide.js';
import { forwardGateway, jobResult, kubectl, pods, poll, rolledOut, TIMEOUT, WAIT_MS } from './kubectl.js';
import { Load } from './load.js';
import { startS3 } from './s3.js';

const SERVICES = ['gateway', 'lifecycle', 'registry', 'persistence', 'worker', 'proxy'];
const guide = Guide.current('small');
let url, token, client, load;

const restarted = async () => (await pods()).filter(({ restarts }) => restarts > 0);
const servicePods = async () => (await Promise.all(SERVICES.map(pods))).flat().map(({ name }) => name);

beforeAll(async () => {
  await startS3();
  token = await guide.install();
  await guide.runLine('wait --for=condition=Available');
  url = await forwardGateway();
  client = new Client({ url, token, retryMs: WAIT_MS });
  load = new Load(client);
});

it('comes up with no restart, and passes `doctor`', async () => {
  expect(await restarted()).toEqual([]);
  await client.agents.list();
  const doctor = await wakeline(['doctor', '--url', url], { WAKELINE_TOKEN: token }).result();
  expect(doctor).toEqual({ code: 0, stdout: expect.stringContaining('ok'), stderr: '' });
});

it("has an example agent that signs in with its pod's token, and obeys orders", async () => {
  const id = await exampleAgentIs(client, 'running');
  const { items } = await client.events({ kind: 'agent', id });
  expect(items[0].event.authid).toContain('system:serviceaccount:wakeline:example-agent');
  await client.agents.pause(id);
  await exampleAgentIs(client, 'paused');
  await client.agents.resume(id);
  await exampleAgentIs(client, 'running');
});

it('finishes a conversation and a run', async () => {
  expect(await converse(client, 'first')).toBe('completed');
  expect(await runBlueprint(client, 'first')).toBe('succeeded');
});

it.each(['example-agent', 'worker'])('lets the pod of %s reach the proxy', async (workload) => {
  expect(await callProxyFrom(workload, token)).toContain('no_provider');
});

it.each([...SERVICES, 'postgres', 'nats', 'example-agent'])(
  'loses nothing that it acknowledged when the pod of %s is deleted',
  async (workload) => {
    await load.during(async () => {
      const [{ name }] = await pods(workload);
      await kubectl('delete', 'pod', name, TIMEOUT);
      await poll(async () => (await pods(workload)).length === 1);
      await rolledOut();
    });
    expect(await load.lost()).toEqual([]);
  },
);

it('replaces every service in a rolling update, and fails no agent', async () => {
  const before = await servicePods();
  const agent = await exampleAgentIs(client, 'running');
  guide.edit('k8s/base/settings.env', (text) => `${text}WAKELINE_LOG_LEVEL=info\n`);
  await load.during(async () => {
    await guide.apply();
    await rolledOut();
  });
  expect((await servicePods()).filter((name) => before.includes(name))).toEqual([]);
  expect(await load.lost()).toEqual([]);
  const { items } = await client.events({ kind: 'agent', id: agent });
  expect(items.flatMap(({ event }) => event.data.to ?? [])).toEqual(['starting', 'running']);
  expect(await verify()).toMatchObject({ ok: true });
});

it('starts a pod that is limited to a tenth of a core', async () => {
  await kubectl('set', 'resources', 'deployment/registry', '--limits=cpu=100m');
  await rolledOut();
  expect(await restarted()).toEqual([]);
  await kubectl('rollout', 'undo', 'deployment/registry');
  await rolledOut();
});

it('backs up to S3', async () => {
  await guide.runLine('create job --from=cronjob/backup');
  expect(await jobResult('first-backup')).toEqual({ failed: 0, log: expect.stringContaining('Added') });
});

it("restores that backup after the log's volume is destroyed, with a Job that needs one attempt", async () => {
  await guide.run('delete pvc');
  guide.writeRestoreOverlay();
  await guide.run('apply -k k8s/overlays/restore');
  expect(await jobResult('restore')).toEqual({ failed: 0, log: expect.stringContaining('Restored the log') });
  await guide.apply();
  await kubectl('delete', 'job', 'restore');
  await rolledOut();

  expect(await load.lost()).toEqual([]);
  expect((await client.conversations.messages('first')).items).toHaveLength(2);
  await client.systems.release('main');
  expect(await converse(client, 'second')).toBe('completed');
  await exampleAgentIs(client, 'running');
  expect(await verify()).toMatchObject({ ok: true });
});
