import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { Api, query, tempDir, until, wakeline } from '@testing';
import { CertManager } from './cert-manager.js';
import { Cluster, ready, SERVICES, violations } from './cluster.js';
import { Manifests } from './manifests.js';
import { startPostgres } from './postgres.js';
import { certificate, newSecrets, tempFile } from './tools.js';

/** What a client sends to ask Postgres for TLS. NATS expects TLS after its own greeting. */
const SSL_REQUEST = Buffer.from('0000000804d2162f', 'hex');

/** The serial number of the certificate that a server shows to a new connection. */
async function servedSerial(address, ca, greeting) {
  const [host, port] = address.split(':');
  const socket = connectTcp(Number(port), host);
  if (greeting) socket.write(greeting);
  await once(socket, 'data');
  const secured = connectTls({ socket, host, ca });
  await once(secured, 'secureConnect');
  const { serialNumber } = secured.getPeerX509Certificate();
  secured.destroy();
  return serialNumber;
}

async function greetingOf(address) {
  const [host, port] = address.split(':');
  const socket = connectTcp(Number(port), host);
  const [line] = await once(socket, 'data');
  socket.destroy();
  return JSON.parse(String(line).slice('INFO '.length));
}

async function prepare(manifests) {
  for (const { spec } of manifests.ofKind('StatefulSet'))
    spec.template.spec.containers[0].env.push({ name: 'RENEWAL_CHECK_SECONDS', value: '0.2' });
  const { secret, adminToken } = await newSecrets();
  const cluster = new Cluster(manifests, { wakeline: secret, 'wakeline-backup': { BACKUP_REMOTE: tempDir() } });
  // The driver checks a name only if it dials one.
  cluster.network.add('postgres:5432', 'localhost:5432');
  const certManager = new CertManager(manifests, cluster.network);
  Object.assign(cluster.secrets, certManager.issueAll());
  const admin = new Api(cluster.network.localize('http://wakeline:7420'), adminToken);
  return { cluster, certManager, admin };
}

const stop = (pods) => Promise.all(pods.map(({ child }) => child.kill('SIGKILL')));

describe.each(['small', 'ha'])('the component tls on the overlay %s', (overlay) => {
  let cluster, certManager, admin, nats, services;
  const render = (more = '') =>
    Manifests.render('tls', (text) => text.replace('../ha', `../${overlay}`).replace('/tls]', `/tls${more}]`));
  const address = (pod, port) => `${cluster.network.address(pod.name)}:${port}`;
  const postgres = () => cluster.network.localize('//postgres:5432').slice(2);

  beforeAll(async () => {
    ({ cluster, certManager, admin } = await prepare(await render()));
    await cluster.startPostgres();
    nats = await cluster.start('nats');
    services = await cluster.start(
      'gateway',
      'lifecycle',
      'registry',
      ...(overlay === 'small' ? SERVICES.slice(3) : []),
    );
    await ready([...nats, ...services]);
  });

  afterAll(() => stop([...services, ...nats]));

  it('serves commands and queries, and makes a backup', async () => {
    await admin.create('scout', 'starting');
    expect(await admin.agent('scout')).toMatchObject({ state: 'starting' });
    expect(await cluster.job('backup')).toEqual({ log: expect.stringContaining('Added 2 events') });
    expect(violations(nats)).toEqual([]);
  });

  it('refuses plain connections', async () => {
    for (const pod of nats) {
      expect(await greetingOf(address(pod, 4222))).toMatchObject({ tls_required: true });
      if (overlay === 'ha') {
        const { routes } = (await pod.api.get('/routez')).body;
        expect(new Set(routes.map((route) => route.remote_name)).size).toBe(2);
        expect((await pod.api.get('/varz')).body.cluster).toMatchObject({ tls_required: true, tls_verify: true });
      }
    }
    const url = `postgres://wakeline:${cluster.secrets.wakeline.POSTGRES_PASSWORD}@${postgres()}/wakeline`;
    await expect(query(url, 'select 1')).rejects.toThrow(/no pg_hba.conf entry.*no encryption/);
  });

  it('serves renewed certificates with no restart', async () => {
    const ca = cluster.secrets['wakeline-tls']['ca.crt'];
    const renew = (name) => {
      const secret = certManager.issue(name);
      cluster.updateSecret(`${name}-tls`, secret);
      return new X509Certificate(secret['tls.crt']).serialNumber;
    };
    const natsSerial = renew('nats');
    const postgresSerial = renew('postgres');
    for (const pod of nats) await until(async () => (await servedSerial(address(pod, 4222), ca)) === natsSerial);
    await until(async () => (await servedSerial(postgres(), ca, SSL_REQUEST)) === postgresSerial);
    await admin.must('scout', 'transition', { to: 'running' });
    await admin.reaches('scout', 'running');
  });

  if (overlay === 'ha') return;

  it.each([
    ['nats', 'lifecycle'],
    ['postgres', 'registry'],
  ])('trusts no %s whose certificate has another name', async (server, service) => {
    const { spec } = cluster.manifests.get(server, 'Certificate');
    const right = cluster.secrets[spec.secretName];
    const { dnsNames } = spec;
    spec.dnsNames = ['other'];
    cluster.updateSecret(spec.secretName, certManager.issue(server));
    spec.dnsNames = dnsNames;
    const [where, greeting] = server === 'nats' ? [address(nats[0], 4222)] : [postgres(), SSL_REQUEST];
    const served = () => servedSerial(where, right['ca.crt'], greeting);
    await until(() =>
      served().then(
        () => false,
        ({ code }) => code === 'ERR_TLS_CERT_ALTNAME_INVALID',
      ),
    );

    const replaced = services.filter(({ name }) => name.startsWith(service));
    await stop(replaced);
    const [pod] = await cluster.start(service);
    services = [...services.filter((one) => !replaced.includes(one)), pod];
    await pod.child.prints(/does not match certificate/);
    expect(await pod.probe('readinessProbe')).toBe(503);
    cluster.updateSecret(spec.secretName, right);
    await ready([pod]);
  });

  it('restores that backup', async () => {
    await stop([...services, ...nats]);
    cluster.manifests = await render(', ../../components/restore');
    nats = await cluster.start('nats');
    await ready(nats);
    expect(await cluster.job('restore')).toEqual({ log: expect.stringContaining('Restored') });
    const env = {
      ...cluster.asNatsUser('lifecycle'),
      WAKELINE_NATS_CA_FILE: tempFile('ca.crt', cluster.secrets['wakeline-tls']['ca.crt']),
    };
    const { stdout } = await wakeline(['verify', '--no-views', '--json'], env).result();
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, position: 3 });
  });
});

it("reaches CloudNativePG's primary with the operator's password and CA, and NATS with cert-manager's", async () => {
  const manifests = await Manifests.render('failover', (text) => text.replace('../ha', '../small'));
  const { cluster, admin } = await prepare(manifests);
  // The operator names its Service and Secrets after the Cluster.
  const [{ metadata, spec }] = manifests.ofKind('Cluster');
  const ca = certificate('operator');
  const server = await startPostgres(spec.bootstrap.initdb.owner, 'generated', certificate('primary', ca));
  cluster.network.add(`${metadata.name}-rw:5432`, server);
  cluster.secrets[`${metadata.name}-app`] = { password: 'generated' };
  cluster.secrets[`${metadata.name}-ca`] = { 'ca.crt': readFileSync(ca.cert, 'utf8') };

  const pods = await cluster.start('nats', 'gateway', 'lifecycle', 'registry', 'persistence');
  await ready(pods);
  await admin.create('scout', 'starting');
  expect(await admin.agent('scout')).toMatchObject({ state: 'starting' });
  await stop(pods);
});
