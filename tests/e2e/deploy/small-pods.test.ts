import { BillingProvider, Child, defer, ProviderServer, repeatBack, say } from '@testing';
import { Client } from '@wakeline/sdk';
import { Cluster, ready, SERVICES } from './cluster.js';
import { Manifests } from './manifests.js';
import { callModel } from './proxy-call.js';
import { newSecrets } from './tools.js';

it('starts, holds a conversation and proxies a call with a tenth of a core for each service, and NATS disconnects no service', async () => {
  const { secret, adminToken } = await newSecrets();
  const provider = await ProviderServer.start('openai-compatible');
  provider.answer = repeatBack;
  const manifests = await Manifests.render('small');
  manifests.ofKind('ConfigMap').find(({ data }) => data.WAKELINE_NATS_URL).data.WAKELINE_OPENAI_URL = provider.url;
  const billing = await BillingProvider.start();
  defer(() => billing.close());
  for (const [name, value] of Object.entries(billing.env))
    manifests.template('proxy').spec.containers[0].env.push({ name, value });
  const cluster = new Cluster(manifests, { wakeline: secret, 'wakeline-providers': { OPENAI_API_KEY: provider.key } });
  await cluster.startPostgres();
  const [nats] = await cluster.start('nats');
  await ready([nats]);

  const services = await cluster.start(...SERVICES);
  new Child(process.execPath, ['tests/e2e/deploy/throttle.mjs', ...services.map(({ child }) => child.process.pid)]);
  for (const { child } of services) await child.prints(/"msg":"ready"/, 150_000);
  const client = new Client({ url: cluster.network.localize('http://wakeline:7420'), token: adminToken });
  await client.settings.change('default', { provider: 'openai-compatible', model: 'test' });
  await client.conversations.create('talk');
  expect(await say(client, 'talk', 'hello')).toMatchObject({ text: 're: hello', outcome: 'completed' });
  const proxyUrl = cluster.network.localize('http://proxy:7420');
  expect(await callModel(proxyUrl, adminToken, 'hello')).toMatchObject({ status: 200 });

  const { connections } = (await nats.api.get('/connz?state=closed')).body;
  expect(connections.map(({ name, reason }) => `${name}: ${reason}`)).toEqual([]);
});
