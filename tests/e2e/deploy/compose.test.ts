import { copyFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Api, BillingProvider, Child, defer, tempDir, until } from '@testing';
import { Client } from '@wakeline/sdk';
import { readConfig } from '../../../libs/service/src/config.js';
import { imagePath, SERVICES, violations } from './cluster.js';
import { Network } from './network.js';
import { startPostgres } from './postgres.js';
import { callModel } from './proxy-call.js';
import { newSecrets, output, tempFile } from './tools.js';

async function servicesOf(envFile, ...options) {
  const args = ['--env-file', envFile, ...options, 'config', '--format=json'];
  return JSON.parse(await output('docker-compose', args)).services;
}

/** The services of a copy of the compose file, beside which `providers.env` has these variables. */
function servicesWith(envFile, providers) {
  const lines = Object.entries(providers).map(([name, value]) => `${name}=${value}\n`);
  const dir = dirname(tempFile('providers.env', lines.join('')));
  copyFileSync('docker-compose.yml', join(dir, 'docker-compose.yml'));
  symlinkSync(resolve('k8s'), join(dir, 'k8s'));
  return servicesOf(envFile, '--file', join(dir, 'docker-compose.yml'));
}

it('refuses to start without secrets', async () => {
  await expect(servicesOf(tempFile('.env', ''))).rejects.toThrow(/required variable \w+ is missing/);
});

it('publishes ports on loopback alone, and has Jaeger only in the profile for traces', async () => {
  const { envFile } = await newSecrets();
  expect(Object.keys(await servicesOf(envFile)).sort()).toEqual([...SERVICES, 'nats', 'postgres'].sort());
  const all = await servicesOf(envFile, '--profile=traces');
  expect(all).toHaveProperty('jaeger');
  const hosts = Object.values(all).flatMap(({ ports = [] }) => ports.map((port) => port.host_ip));
  expect(new Set(hosts)).toEqual(new Set(['127.0.0.1']));
});

it('waits long enough for the proxy to stop', async () => {
  const { proxy } = await servicesOf((await newSecrets()).envFile);
  const [, minutes = 0, seconds] = /^(?:(\d+)m)?(\d+)s$/.exec(proxy.stop_grace_period);
  const config = readConfig(proxy.environment);
  expect((minutes * 60 + Number(seconds)) * 1000).toBeGreaterThan(config.drainMs + config.proxy.graceMs + 20_000);
});

it("gives the providers' keys to the worker and the proxy alone", async () => {
  const services = await servicesWith((await newSecrets()).envFile, { ANTHROPIC_API_KEY: 'key' });
  const holders = Object.keys(services).filter((name) => services[name].environment.ANTHROPIC_API_KEY);
  expect(holders.sort()).toEqual(['proxy', 'worker']);
});

it('generates different secrets each time, and keeps the admin token out of them', async () => {
  const [first, second] = [await newSecrets(), await newSecrets()];
  const values = [first, second].flatMap(({ secret, adminToken }) => [...Object.values(secret), adminToken]);
  expect(new Set(values).size).toBe(values.length);
  expect(readFileSync(first.envFile, 'utf8')).not.toContain(first.adminToken);
});

it("serves, with each service's own command and environment as a local process", async () => {
  const { envFile, adminToken } = await newSecrets();
  const provider = await BillingProvider.start();
  defer(() => provider.close());
  const services = await servicesWith(envFile, provider.env);
  const [network, PATH] = [new Network(), imagePath()];
  network.add('proxy:7420', `${network.address('proxy')}:${services.proxy.ports[0].target}`);
  for (const port of [4222, 8222]) network.add(`nats:${port}`, `${network.address('nats')}:${port}`);
  const { POSTGRES_USER, POSTGRES_PASSWORD } = services.postgres.environment;
  network.add('postgres:5432', await startPostgres(POSTGRES_USER, POSTGRES_PASSWORD));

  const { command, environment, volumes } = services.nats;
  const [{ source, target: configPath }, { target: dataPath }] = volumes;
  const dir = tempDir();
  for (const file of readdirSync(source).filter((name) => name.endsWith('.conf'))) {
    const text = readFileSync(join(source, file), 'utf8').replace(`"${dataPath}"`, `"${dir}"`);
    expect(text).not.toMatch(new RegExp(`store_dir: "(?!${dir})`));
    writeFileSync(join(dir, file), network.localize(text, 'nats'));
  }
  const [program, ...args] = command.map((word) => word.replace(configPath, dir));
  const nats = new Child(program, args, { env: { ...environment, PATH } });

  const fromImage = /^ENV (.*)/m
    .exec(readFileSync('Dockerfile', 'utf8'))[1]
    .split(' ')
    .map((pair) => pair.split('='));
  for (const name of SERVICES) {
    const given = [...fromImage, ...Object.entries(services[name].environment)];
    const env = Object.fromEntries(given.map(([key, value]) => [key, network.localize(value, name)]));
    new Child('wakeline', services[name].command, { env: { ...env, PATH } });
  }
  for (const name of [...SERVICES, 'nats']) {
    const [checked] = /http:\S+/.exec(services[name].healthcheck.test.at(-1));
    const url = checked.replace('127.0.0.1', network.address(name));
    await until(async () => (await new Api(url).get('')).status === 200);
  }

  const admin = new Api(`http://${network.address('gateway')}:${services.gateway.ports[0].target}`, adminToken);
  await admin.create('scout', 'starting');
  expect(await admin.path('scout')).toEqual(['starting']);
  expect(await admin.agent('scout')).toMatchObject({ state: 'starting' });
  const { token } = await new Client({ url: admin.url, token: adminToken }).tokens.create('scout', { role: 'agent' });
  const proxyUrl = network.localize(services.worker.environment.WAKELINE_PROXY_URL);
  expect(await callModel(proxyUrl, token, 'hello')).toMatchObject({ status: 200 });
  expect(violations([{ child: nats }])).toEqual([]);
});
