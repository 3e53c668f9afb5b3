import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { findNats } from '../../../apps/cli/src/dev/nats-binary.js';
import { Child, cleanUp, tempDir, until } from '../../support/index.js';
import { freePort } from '../../support/ports.js';
import { certificate, output, tempFile } from './tools.js';

const TOOLS = ['kube-apiserver', 'kubectl', 'etcd', 'docker-compose', 'prometheus', 'rclone', 'weed', 'openssl'];

/**
 * Starts the Kubernetes API server that the deploy tests share, and names it in the environment. Returns the function
 * that stops it.
 */
export async function prepare(): Promise<() => Promise<void>> {
  try {
    for (const tool of TOOLS) {
      await output('sh', ['-c', `command -v ${tool} || { echo "scripts/deploy-tools.sh gets it" >&2; exit 1; }`]);
    }
    process.env.TEST_NATS_SERVER = (await findNats(console.error)).path;
    await startApiserver();
    await output('kubectl', ['apply', '-f', 'k8s/base/namespace.yaml']);
    for (const name of ['wakeline', 'example-agent']) {
      await output('kubectl', ['create', 'serviceaccount', name, '--save-config']);
    }
    return cleanUp;
  } catch (error) {
    await cleanUp();
    throw error;
  }
}

/**
 * Starts etcd and kube-apiserver. There are no nodes and no controllers, so objects are validated and stored, but never
 * run.
 */
async function startApiserver(): Promise<void> {
  const address = async (): Promise<string> => `127.0.0.1:${await freePort()}`;
  const store = `http://${await address()}`;
  const peer = `http://${await address()}`;
  const host = await address();
  new Child('etcd', [
    `--data-dir=${tempDir()}`,
    `--listen-client-urls=${store}`,
    `--advertise-client-urls=${store}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
  ]);

  const ca = certificate('kubernetes');
  const serving = certificate('apiserver', ca);
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const signingKey = tempFile('key.pem', String(privateKey.export({ type: 'pkcs1', format: 'pem' })));
  const token = randomUUID();
  const server = new Child('kube-apiserver', [
    `--etcd-servers=${store}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${host.split(':')[1]}`,
    `--tls-cert-file=${serving.cert}`,
    `--tls-private-key-file=${serving.key}`,
    `--token-auth-file=${tempFile('tokens.csv', `${token},admin,admin,system:masters\n`)}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc.cluster.local',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    '--service-cluster-ip-range=10.96.0.0/24',
    '--endpoint-reconciler-type=none',
    // This plugin waits for a controller that doesn't run here.
    '--disable-admission-plugins=ServiceAccount',
  ]);

  const config = {
    clusters: [{ name: 'test', cluster: { server: `https://${host}`, 'certificate-authority': ca.cert } }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace: 'wakeline' } }],
    'current-context': 'test',
  };
  // The developer's own cluster must never be the one that a test talks to.
  process.env.KUBECONFIG = tempFile('kubeconfig', JSON.stringify(config));
  process.env.KUBECACHEDIR = tempDir();
  process.env.TEST_APISERVER = host;
  process.env.TEST_APISERVER_CA = ca.cert;
  await server.prints(/Serving securely/);
  await until(() => output('kubectl', ['get', '--raw', '/readyz']));
}
