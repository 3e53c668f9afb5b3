import { Child, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';
import { Cluster, ready } from './cluster.js';
import { Manifests } from './manifests.js';
import { startS3 } from './s3.js';
import { newSecrets, output, tempFile } from './tools.js';

let s3, cluster, pods, client;

const filesInRemote = () => output('rclone', ['lsf', '-R', '--files-only', s3.backup.BACKUP_REMOTE], s3.admin);

async function succeeds(job) {
  const { failed, log } = await cluster.job(job);
  expect(failed && log).toBeUndefined();
  return log;
}

beforeAll(async () => {
  const { secret, adminToken } = await newSecrets();
  s3 = await startS3();
  cluster = new Cluster(await Manifests.render('small'), { wakeline: secret, 'wakeline-backup': s3.backup });
  client = new Client({ url: cluster.network.localize('http://wakeline:7420'), token: adminToken });
});

it('has S3 keys that can do nothing outside their prefix', async () => {
  const file = tempFile('note', 'text');
  for (const args of [
    ['mkdir', 'offsite:another'],
    ['lsf', 'offsite:company'],
    ['copy', file, 'offsite:company/other/', '--s3-no-check-bucket', '--no-check-dest'],
  ]) {
    const { stderr } = await new Child('rclone', [...args, '--retries=1'], { env: s3.backup }).result();
    expect(stderr).toContain('AccessDenied');
  }
});

it('writes a first backup with those keys, in a Job that starts at the same time as NATS', async () => {
  const startServers = async () => ready((pods = await cluster.start('nats', 'lifecycle', 'gateway')));
  await Promise.all([succeeds('backup'), startServers()]);
  expect(await filesInRemote()).toContain('manifest.json');
});

it("adds to the backup in S3, and removes a deleted conversation's files", async () => {
  await client.conversations.create('secret', { pool: 'none' });
  await client.conversations.send('secret', { text: 'word '.repeat(100_000) });
  await succeeds('backup');
  expect(await filesInRemote()).toContain('conversation.secret.');
  await client.conversations.delete('secret');
  await succeeds('backup');
  expect(await filesInRemote()).not.toContain('conversation.secret.');
});

it('restores the backup from S3', async () => {
  await Promise.all(pods.map(({ child }) => child.kill('SIGKILL')));
  cluster.manifests = await Manifests.render('restore', (text) => text.replace('../ha', '../small'));
  await cluster.start('nats');
  expect(await succeeds('restore')).toContain('Restored the log');
  const { stdout } = await wakeline(['verify', '--no-views', '--json'], cluster.asNatsUser('lifecycle')).result();
  expect(JSON.parse(stdout)).toMatchObject({ ok: true });
});
