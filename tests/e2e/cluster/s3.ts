import { readFileSync } from 'node:fs';
import { defer } from '../../support/index.js';
import { output } from '../deploy/tools.js';
import { create, TIMEOUT } from './kubectl.js';

const NAMESPACE = 'wakeline-test-s3';
const KEY = 'test-key';
/** The network policies let backups out only on this port and on 22. */
const PORT = 443;

/** What to put into the guide's settings for backups, in place of its own examples. */
export const S3_SETTINGS = {
  'PROVIDER=AWS': `PROVIDER=Rclone\nRCLONE_CONFIG_OFFSITE_ENDPOINT=http://s3.${NAMESPACE}:${PORT}`,
  '…': KEY,
};

/**
 * Starts an S3 server for backups, in a namespace of its own. The server is rclone, whose image the cluster needs
 * anyway.
 */
export async function startS3(): Promise<void> {
  const image = /rclone\/rclone:\S+/.exec(readFileSync('k8s/base/backup/backup.yaml', 'utf8'))?.[0];
  const metadata = { name: 's3', namespace: NAMESPACE, labels: { app: 's3' } };
  const script = `mkdir -p /data/my-bucket; exec rclone serve s3 /data --addr :${PORT} --auth-key ${KEY},${KEY}`;
  const container = {
    name: 's3',
    image,
    command: ['sh', '-ec', script],
    readinessProbe: { tcpSocket: { port: PORT } },
  };
  await output('kubectl', ['create', 'namespace', NAMESPACE]);
  defer(() => output('kubectl', ['delete', 'namespace', NAMESPACE, TIMEOUT]));
  await create(
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { selector: { matchLabels: metadata.labels }, template: { metadata, spec: { containers: [container] } } },
    },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: metadata.labels, ports: [{ port: PORT }] } },
  );
  await output('kubectl', ['--namespace', NAMESPACE, 'rollout', 'status', 'deployment/s3', TIMEOUT]);
}
