import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { ADMIN_TOKEN, Child, defer, GUARDED, startDev } from '@testing';
import { CLIENT_ID, startOidcProvider } from '@testing/oidc-provider';
import { LIMITS } from '@wakeline/domain';
import { Client } from '@wakeline/sdk';
import { readConfig } from '../../../libs/service/src/config.js';
import { leave, Visit } from '../dashboard/visit.js';
import { Manifests } from './manifests.js';
import { tempFile } from './tools.js';

const withIngress = await Manifests.render('public');
const withGateway = await Manifests.render('public-gateway');
const ingress = withIngress.get('wakeline', 'Ingress');
const [{ host, http }] = ingress.spec.rules;
const routes = http.paths.map(({ path, pathType }) => ({ path, isPrefix: pathType === 'Prefix' }));

/** Both APIs match a prefix by whole segments. */
function isRouted(url) {
  const [asked] = url.split('?');
  return routes.some(
    ({ path, isPrefix }) => asked === path || (isPrefix && asked.startsWith(path.replace(/\/?$/, '/'))),
  );
}

it("has an Ingress that an API server accepts, for the gateway's Service, with a certificate for its host", async () => {
  const file = tempFile('all.yaml', withIngress.text);
  const args = ['apply', '--dry-run=server', '--warnings-as-errors', '-f', file];
  expect(await new Child('kubectl', args).result()).toMatchObject({ code: 0, stderr: '' });
  const [{ name }] = withIngress.get('wakeline', 'Service').spec.ports;
  for (const { backend } of http.paths) expect(backend.service).toEqual({ name: 'wakeline', port: { name } });
  expect(ingress.spec.tls[0].hosts).toEqual([host]);
  const sizes = Object.entries(ingress.metadata.annotations).filter(([name]) => name.endsWith('body-size'));
  expect(new Set(sizes.map(([, size]) => size))).toEqual(new Set([`${LIMITS.httpBytes / 2 ** 20}m`]));
});

it('has the same routes in the Gateway API, and only on HTTPS', () => {
  const [{ port }] = withGateway.get('wakeline', 'Service').spec.ports;
  const forwarding = withGateway.ofKind('HTTPRoute').filter(({ spec }) => spec.rules.some((rule) => rule.backendRefs));
  const matches = routes.map(({ path, isPrefix }) => ({
    path: { type: isPrefix ? 'PathPrefix' : 'Exact', value: path },
  }));
  const { metadata, spec } = withGateway.ofKind('Gateway')[0];
  const secure = spec.listeners.find(({ protocol }) => protocol === 'HTTPS');
  expect(forwarding.map(({ spec }) => spec)).toEqual([
    {
      parentRefs: [{ name: metadata.name, sectionName: secure.name }],
      rules: [{ matches, backendRefs: [{ name: 'wakeline', port }], timeouts: { request: '0s' } }],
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
      if (!isRouted(path)) return outgoing.writeHead(NOT_ROUTED).end();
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
    dev = await startDev({ env: { ...GUARDED, ...staff } });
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

  it.each([
    ['/metrics', 200],
    ['/health/live', 200],
    ['/health/ready', 200],
    ['/worker/unsaved', 401],
  ])('hides %s', async (path, status) => {
    expect([await statusOf(dev.url, path), await statusOf(url, path)]).toEqual([status, NOT_ROUTED]);
    for (const detour of ['/v1/..', '/assets/..', '/assets/%2e%2e'])
      expect([detour, await statusOf(url, detour + path)]).toEqual([detour, 404]);
  });
});
