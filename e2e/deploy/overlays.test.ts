import { readFileSync } from 'node:fs';
import { Api, until, wakeline } from '@testing';
import { Cluster, ready, SERVICES, violations } from './cluster.js';
import { Manifests } from './manifests.js';
import { newSecrets } from './tools.js';

describe.each([
  ['small', 1, 1],
  ['ha', 3, 2],
])('the overlay %s, as local processes', (overlay, nodes, replicas) => {
  let cluster, nats, services, agent, admin, adminToken;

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
    cluster = new Cluster(await Manifests.render(overlay), { wakeline: secrets.secret });
    admin = new Api(cluster.network.localize('http://wakeline:7420'), adminToken);
    await cluster.startPostgres();
    services = await cluster.start(...SERVICES);
  });

  afterAll(() => Promise.all([agent, ...services, ...nats].map((pod) => pod?.child.kill('SIGKILL'))));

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

  it("refuses no token, and a service's own Kubernetes token", async () => {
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

  it('takes snapshots, answers about the past, rebuilds, and verifies', async () => {
    await admin.create('busy', 'starting', ...Array(10).fill(['running', 'paused']).flat());
    expect(await admin.read(`/v1/agents/busy?at=${admin.position - 1}`)).toMatchObject({ state: 'running' });
    await cli(['rebuild', 'audit', '--url', admin.url]);
    expect(await cli(['verify'], cluster.asNatsUser('backup'))).toMatchObject({ ok: true });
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

  it('was refused nothing by NATS in all of that', () => {
    expect(violations(nats)).toEqual([]);
  });
});
