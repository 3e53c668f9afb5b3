import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api, Child, freePort, tempDir, until, wakeline } from '@testing';
import { Cluster, ready, SERVICES } from './cluster.js';
import { Manifests } from './manifests.js';
import { startPostgres } from './postgres.js';
import { certificate, newSecrets } from './tools.js';

const [ca, otherCa] = [certificate('ca'), certificate('other')];
const client = certificate('wakeline', ca);
const pem = (file) => readFileSync(file, 'utf8');
const FILES = {
  'nats-ca.crt': pem(ca.cert),
  'postgres-ca.crt': pem(ca.cert),
  'tls.crt': pem(client.cert),
  'tls.key': pem(client.key),
};
let cluster, admin, natsAddress;

/** Someone's own NATS, with the shipped users. It takes only clients that have a certificate. */
async function startNats(env) {
  const [cwd, port] = [tempDir(), await freePort()];
  const { cert, key } = certificate('nats', ca, 'IP:127.0.0.1');
  const tls = JSON.stringify({ cert_file: cert, key_file: key, ca_file: ca.cert, verify: true, timeout: 30 });
  copyFileSync('k8s/base/nats/users.conf', join(cwd, 'users.conf'));
  const config = [`listen: "127.0.0.1:${port}"`, 'jetstream { store_dir: log }', `tls: ${tls}`, 'include users.conf'];
  writeFileSync(join(cwd, 'nats.conf'), config.join('\n'));
  await new Child(process.env.TEST_NATS_SERVER, ['-c', 'nats.conf'], { cwd, env }).prints(/Server is ready/);
  return `127.0.0.1:${port}`;
}

beforeAll(async () => {
  const { secret, adminToken } = await newSecrets();
  const manifests = await Manifests.render('existing', (text) =>
    text.replace('../ha', '../small').replace('REPLICAS=3', 'REPLICAS=1'),
  );
  cluster = new Cluster(manifests, { wakeline: secret, 'wakeline-backup': { BACKUP_REMOTE: tempDir() } });
  natsAddress = await startNats(secret);
  cluster.network.add('nats.example:4222', natsAddress);
  const tls = { ...certificate('postgres', ca), ca: ca.cert };
  cluster.network.add('postgres.example:5432', await startPostgres('wakeline', secret.POSTGRES_PASSWORD, tls));
  admin = new Api(cluster.network.localize('http://wakeline:7420'), adminToken);
});

it("runs on someone's own NATS and Postgres over TLS, as the manual sets it up", async () => {
  cluster.secrets['wakeline-tls'] = FILES;
  const services = await cluster.start(...SERVICES);
  await ready(services);
  await admin.create('scout', 'starting');
  expect(await admin.agent('scout')).toMatchObject({ state: 'starting' });
  expect(await cluster.job('backup')).toEqual({ log: expect.stringContaining('Added 2 events') });
  // The tests below read the log through lifecycle.
  const others = services.filter(({ name }) => !name.startsWith('lifecycle'));
  await Promise.all(others.map(({ child }) => child.kill('SIGKILL')));
});

it.each(['nats-ca.crt', 'postgres-ca.crt'])('trusts no server that %s did not sign', async (file) => {
  cluster.secrets['wakeline-tls'] = { ...FILES, [file]: pem(otherCa.cert) };
  const [registry] = await cluster.start('registry');
  await registry.child.prints(/self-signed certificate|unable to verify/);
  expect(await until(() => registry.probe('readinessProbe'))).toBe(503);
  await registry.child.kill('SIGKILL');
});

it('lets the CLI connect to NATS only with its certificate', async () => {
  const env = {
    WAKELINE_NATS_URL: `tls://${natsAddress}`,
    WAKELINE_NATS_USER: 'backup',
    WAKELINE_NATS_PASSWORD: cluster.secrets.wakeline.NATS_BACKUP_PASSWORD,
    WAKELINE_NATS_CA_FILE: ca.cert,
  };
  const verify = (more) => wakeline(['verify', '--no-views'], { ...env, ...more }).result();
  expect(await verify({ WAKELINE_NATS_CERT_FILE: client.cert, WAKELINE_NATS_KEY_FILE: client.key })).toMatchObject({
    code: 0,
  });
  expect((await verify({})).stderr).toContain("Can't reach NATS");
});
