import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { ADMIN_TOKEN, BillingProvider, Child, defer, GUARDED, startDev } from '@testing';
import { CLIENT_ID, startOidcProvider } from '@testing/oidc-provider';
import { LIMITS, PROXY_BASE_PATHS } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { MAX_BODY_BYTES } from '../../../apps/proxy/src/requests/read-body.js';
import { readConfig } from '../../../libs/service/src/config.js';
import { leave, Visit } from '../dashboard/visit.js';
import { Manifests } from './manifests.js';
import { callModel } from './proxy-call.js';
import { tempFile } from './tools.js';

const withIngress = await Manifests.render('public');
const withGateway = await Manifests.render('public-gateway');
const ingress = withIngress.get('wakeline', 'Ingress');
const [{ host, http }] = ingress.spec.rules;
const routes = http.paths.map(({ path, pathType, backend }) => ({
  path,
  isPrefix: pathType === 'Prefix',
  service: backend.service.name,
}));

/** Both APIs match a prefix by whole segments. */
function serviceFor(url) {
  const [asked] = url.split('?');
  return routes.find(
    ({ path, isPrefix }) => asked === path || (isPrefix && asked.startsWith(path.replace(/\/?$/, '/'))),
  )?.service;
}

it('has an Ingress that an API server accepts, for the Services of the gateway and the proxy, with a certificate for its host', async () => {
  const file = tempFile('all.yaml', withIngress.text);
  const args = ['apply', '--dry-run=server', '--warnings-as-errors', '-f', file];
  expect(await new Child('kubectl', args).result()).toMatchObject({ code: 0, stderr: '' });
  for (const { path, backend } of http.paths) {
    const service = path === '/proxy' ? 'proxy' : 'wakeline';
    const [{ name }] = withIngress.get(service, 'Service').spec.ports;
    expect(backend.service).toEqual({ name: service, port: { name } });
  }
  for (const path of Object.values(PROXY_BASE_PATHS)) expect(serviceFor(`${path}/models`)).toBe('proxy');
  expect(ingress.spec.tls[0].hosts).toEqual([host]);
  const sizes = Object.entries(ingress.metadata.annotations).filter(([name]) => name.endsWith('body-size'));
  expect(new Set(sizes.map(([, size]) => size))).toEqual(
    new Set([`${Math.max(LIMITS.httpBytes, MAX_BODY_BYTES) / 2 ** 20}m`]),
  );
});

it("has both NGINX controllers wait for a model's reply, and pass it on as it comes", () => {
  expect(ingress.metadata.annotations).toMatchObject({
    'nginx.ingress.kubernetes.io/proxy-buffering': 'off',
    'nginx.ingress.kubernetes.io/proxy-read-timeout': '3600',
    'nginx.org/proxy-buffering': 'false',
    'nginx.org/proxy-read-timeout': '3600s',
  });
});

it('has the same routes in the Gateway API, and only on HTTPS', () => {
  const forwarding = withGateway.ofKind('HTTPRoute').filter(({ spec }) => spec.rules.some((rule) => rule.backendRefs));
  const rules = ['wakeline', 'proxy'].map((name) => ({
    matches: routes
      .filter(({ service }) => service === name)
      .map(({ path, isPrefix }) => ({ path: { type: isPrefix ? 'PathPrefix' : 'Exact', value: path } })),
    backendRefs: [{ name, port: withGateway.get(name, 'Service').spec.ports[0].port }],
    timeouts: { request: '0s' },
  }));
  const { metadata, spec } = withGateway.ofKind('Gateway')[0];
  const secure = spec.listeners.find(({ protocol }) => protocol === 'HTTPS');
  expect(forwarding.map(({ spec }) => spec)).toEqual([
    {
      parentRefs: [{ name: metadata.name, sectionName: secure.name }],
      rules,
    },
  ]);
});

it("adds an issuer for people, and keeps the pods' own", () => {
  const { data } = withIngress.ofKind('ConfigMap').find(({ data }) => data.WAKELINE_OIDC_ISSUER);
  const withoutFiles = Object.entries(data).filter(([name]) => !name.endsWith('_FILE'));
  expect(readConfig(Object.fromEntries(withoutFiles)).issuers).toMatchObject([
    { name: '', rules: [{ role: 'agent' }] },
    { name: 'staff', rules: [{ role: 'admin' }], clientId: 'wakeline-dashboard' },
  ]);
});

describe('through a proxy that follows the routes', () => {
  let url, issuer, dev;
  const NOT_ROUTED = 421;

  /** Unlike `fetch`, it sends the path as it is written. */
  async function statusOf(origin, path) {
    const [response] = await once(request(origin, { path }).end(), 'response');
    return response.resume().statusCode;
  }

  beforeAll(async () => {
    const proxy = createServer((incoming, outgoing) => {
      const { url: path, method, headers } = incoming;
      if (!serviceFor(path)) return outgoing.writeHead(NOT_ROUTED).end();
      const onward = request(dev.url, { path, method, headers }, (response) =>
        response.pipe(outgoing.writeHead(response.statusCode, response.headers)),
      );
      onward.on('error', () => outgoing.destroy());
      incoming.pipe(onward);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    defer(() => proxy.close());
    url = `http://127.0.0.1:${proxy.address().port}`;
    issuer = (await startOidcProvider(`${url}/`)).url;
    const staff = {
      WAKELINE_OIDC_STAFF_ISSUER: issuer,
      WAKELINE_OIDC_STAFF_CLIENT_ID: CLIENT_ID,
      WAKELINE_OIDC_STAFF_RULES: JSON.stringify([{ when: { sub: '*' }, role: 'admin' }]),
    };
    const provider = await BillingProvider.start();
    defer(() => provider.close());
    dev = await startDev({ env: { ...GUARDED, ...staff, ...provider.env } });
  });

  it('signs a person in, and serves every section with live updates', async () => {
    const tab = await Visit.begin(url, 'audit');
    await tab.button(`Sign in with ${new URL(issuer).host}`).click();
    await tab.field('Account').fill('ada');
    await tab.button('Log in').click();
    await tab.page.getByRole('heading', { name: 'Audit' }).waitFor();
    await new Client({ url, token: ADMIN_TOKEN }).agents.register('afar', { name: 'afar', version: '1' });
    await tab.sees('agent afar was registered');
    for (const link of await tab.page.getByRole('navigation', { name: 'Sections' }).getByRole('link').all()) {
      await link.click();
      await tab.sees(await link.textContent(), tab.page.locator('main h1'));
    }
    tab.excuse(new RegExp(`^${issuer}/|status of 401.*/v1/caller`));
    await leave();
  });

  it("serves each of the dashboard's files, and the API's description", async () => {
    const assets = readdirSync('dist/dashboard/assets')
      .filter((name) => !name.endsWith('.gz'))
      .map((name) => `/assets/${name}`);
    for (const path of [...assets, '/openapi.json']) expect([path, await statusOf(url, path)]).toEqual([path, 200]);
  });

  it('serves a model call at the same address', async () => {
    expect(await callModel(url, ADMIN_TOKEN, 'hello')).toMatchObject({ status: 200 });
  });

  it.each([
    ['/metrics', 200],
    ['/health/live', 200],
    ['/health/ready', 200],
    ['/worker/unsaved', 401],
  ])('hides %s', async (path, status) => {
    expect([await statusOf(dev.url, path), await statusOf(url, path)]).toEqual([status, NOT_ROUTED]);
    for (const detour of ['/v1/..', '/assets/..', '/assets/%2e%2e', '/proxy/..', '/proxy/%2e%2e'])
      expect([detour, await statusOf(url, detour + path)]).toEqual([detour, 404]);
  });
});
