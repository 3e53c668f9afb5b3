import { Child, freePort, tempDir, until } from '../../support/index.js';
import { output, tempFile, type Secret } from './tools.js';

const BUCKET = 'company';
const PREFIX = 'backups/wakeline';

/** The variables that define the rclone remote `offsite`, with the keys of one of the server's identities. */
function remoteOf(endpoint: string, identity: string): Secret {
  return {
    RCLONE_CONFIG_OFFSITE_TYPE: 's3',
    RCLONE_CONFIG_OFFSITE_PROVIDER: 'SeaweedFS',
    RCLONE_CONFIG_OFFSITE_ENDPOINT: endpoint,
    RCLONE_CONFIG_OFFSITE_ACCESS_KEY_ID: identity,
    RCLONE_CONFIG_OFFSITE_SECRET_ACCESS_KEY: `${identity}-secret`,
  };
}

/**
 * Starts SeaweedFS as an S3 server with one bucket, and returns rclone's variables for two identities. `backup` can use
 * only one prefix of the bucket.
 */
export async function startS3(): Promise<{ admin: Secret; backup: Secret }> {
  const keysOf = (name: string): object => ({ name, credentials: [{ accessKey: name, secretKey: `${name}-secret` }] });
  const onPrefix = ['List', 'Read', 'Write'].map((action) => `${action}:${BUCKET}/${PREFIX}/*`);
  const config = {
    identities: [
      { ...keysOf('admin'), actions: ['Admin'] },
      { ...keysOf('backup'), actions: onPrefix },
    ],
  };

  const flags = [];
  for (const server of ['master', 'volume', 'filer']) {
    flags.push(`-${server}.port=${await freePort()}`, `-${server}.port.grpc=${await freePort()}`);
  }
  const port = await freePort();
  const dir = tempDir();
  new Child(
    'weed',
    [
      'server',
      `-dir=${dir}`,
      '-ip=127.0.0.1',
      '-master.telemetry=false',
      '-master.volumeSizeLimitMB=64',
      '-volume.max=32',
      ...flags,
      '-s3',
      `-s3.port=${port}`,
      `-s3.port.grpc=${await freePort()}`,
      '-s3.port.iceberg=0',
      `-s3.config=${tempFile('s3.json', JSON.stringify(config))}`,
    ],
    { cwd: dir, env: { HOME: dir } },
  );

  const endpoint = `http://127.0.0.1:${port}`;
  const admin = remoteOf(endpoint, 'admin');
  await until(() => fetch(endpoint), 120_000);
  await output('rclone', ['mkdir', `offsite:${BUCKET}`], admin);
  return { admin, backup: { ...remoteOf(endpoint, 'backup'), BACKUP_REMOTE: `offsite:${BUCKET}/${PREFIX}` } };
}
