import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Api, tempDir, until, wakeline, writeNaming } from '@testing';
import { natsAccessFrom } from '@wakeline/domain';
import { connectLog, JetStreamBlobStore, sha256 } from '@wakeline/log';
import { Client } from '@wakeline/sdk';
import { Cluster, ready, SERVICES, violations } from './cluster.js';
import { Manifests } from './manifests.js';
import { newSecrets } from './tools.js';

// The data has a blob, so the object store's permissions are tested too.
const ARCHIVE = 'tests/e2e/backup-v1';
const bucket = tempDir();
const servers = [];
let cluster, usual, restoring, admin;

function useRemote(name) {
  const remote = { BACKUP_REMOTE: `offsite:${join(bucket, name)}`, RCLONE_CONFIG_OFFSITE_TYPE: 'local' };
  cluster.secrets['wakeline-backup'] = remote;
  return join(bucket, name);
}

const manifestOf = (remote) => JSON.parse(readFileSync(join(remote, 'manifest.json'), 'utf8'));
const filesOf = (dir) =>
  readdirSync(dir, { recursive: true })
    .filter((name) => /\.(gz|json)$/.test(name))
    .map((name) => [name, readFileSync(join(dir, name), 'base64')]);

async function startEmptyNats() {
  await servers.at(-1)?.child.kill('SIGKILL');
  servers.push(...(await cluster.start('nats')));
  await ready(servers.slice(-1));
}

async function succeeds(job) {
  const { failed, log } = await cluster.job(job);
  expect(failed && log).toBeUndefined();
}

beforeAll(async () => {
  const { secret, adminToken } = await newSecrets();
  usual = await Manifests.render('small');
  restoring = await Manifests.render('restore', (text) => text.replace('../ha', '../small'));
  cluster = new Cluster(restoring, { wakeline: secret });
  admin = new Api(cluster.network.localize('http://wakeline:7420'), adminToken);
  await cluster.startPostgres();
  await startEmptyNats();
});

let services;

it('suspends backups, and keeps the services from serving, until the restore Job has run', async () => {
  expect(restoring.get('backup', 'CronJob').spec.suspend).toBe(true);
  services = await cluster.start(...SERVICES);
  for (const { api } of services.filter(({ name }) => !/^(worker|proxy)-/.test(name)))
    await until(async () => JSON.stringify((await api.get('/health/ready')).body).includes('waits for a restore'));

  cpSync(ARCHIVE, useRemote('old'), { recursive: true });
  await succeeds('restore');
  cluster.manifests = usual;
  await ready(services);
  expect(await admin.agent('indexer')).toMatchObject({ id: 'indexer' });
});

it('adds to the backup that it was restored from', async () => {
  const remote = useRemote('old');
  await admin.create('after-restore');
  await succeeds('backup');
  expect(manifestOf(remote).last.position).toBeGreaterThanOrEqual(admin.position);
  expect(manifestOf(remote).segments.slice(0, -1)).toEqual(manifestOf(ARCHIVE).segments);
});

it('writes a full backup to a new folder, whatever its cache held', async () => {
  const remote = useRemote('new');
  const { conversations } = new Client({ url: admin.url, token: admin.token });
  await conversations.create('long', { pool: 'none' });
  await conversations.send('long', { text: 'long '.repeat(100_000) });
  await succeeds('backup');
  expect(manifestOf(remote).segments).toHaveLength(1);
  const { stdout } = await wakeline(['verify', '--backup', remote, '--json']).result();
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, blobs: 1 });
});

it('leaves the remote manifest unchanged if a segment fails to upload, and catches up in the next run', async () => {
  const remote = useRemote('new');
  const before = manifestOf(remote);
  await admin.create('late');
  const obstacle = join(remote, 'events', `${String(before.last.position + 1).padStart(12, '0')}.jsonl.gz`);
  mkdirSync(obstacle);
  expect(await cluster.job('backup')).toMatchObject({ failed: 'push' });
  expect(manifestOf(remote)).toEqual(before);

  rmSync(obstacle, { recursive: true });
  await succeeds('backup');
  expect(manifestOf(remote).last.position).toBeGreaterThanOrEqual(admin.position);
});

it("removes a deleted conversation's files from the remote", async () => {
  const remote = useRemote('new');
  const { conversations } = new Client({ url: admin.url, token: admin.token });
  await conversations.create('secret', { pool: 'none' });
  await conversations.send('secret', { text: 'word '.repeat(100_000) });
  await succeeds('backup');
  const before = filesOf(remote).map(([name]) => name);
  const held = [manifestOf(remote).segments.at(-1).file, before.find((name) => name.includes('conversation.secret.'))];
  await conversations.delete('secret');
  await succeeds('backup');
  const after = filesOf(remote).map(([name]) => name);
  expect(before.filter((name) => !after.includes(name)).sort()).toEqual(held.sort());
});

it('pushes every event of a log that lacks a blob, and then fails', async () => {
  const remote = useRemote('new');
  const env = cluster.asNatsUser('lifecycle');
  const log = await connectLog(env.WAKELINE_NATS_URL, natsAccessFrom(env));
  const position = await writeNaming(log, 'lacking', 'text');
  expect(await cluster.job('backup')).toEqual({ failed: 'push', log: expect.stringContaining('blobs are missing') });
  expect(manifestOf(remote).last.position).toBeGreaterThanOrEqual(position);
  await new JetStreamBlobStore(log).put(`conversation.lacking.${sha256('text')}`, Buffer.from('text'));
  await log.nats.close();
  await succeeds('backup');
});

it('never overwrites the remote after the log was lost, even with an empty cache', async () => {
  const remote = useRemote('new');
  const before = filesOf(remote);
  await Promise.all(services.map(({ child }) => child.kill('SIGKILL')));
  await startEmptyNats();
  services = await cluster.start('lifecycle');
  await ready(services);
  cluster.claims.clear();
  expect(await cluster.job('backup')).toEqual({ failed: 'backup', log: expect.stringContaining('this log lacks') });
  expect(filesOf(remote)).toEqual(before);
});

it('restores what the CronJob pushed', async () => {
  await Promise.all(services.map(({ child }) => child.kill('SIGKILL')));
  await startEmptyNats();
  cluster.manifests = restoring;
  await succeeds('restore');
  await ready(await cluster.start('lifecycle'));
  const { stdout } = await wakeline(['verify', '--no-views', '--json'], cluster.asNatsUser('backup')).result();
  const position = manifestOf(useRemote('new')).last.position + 1;
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, blobs: 2, position });
});

it('caused no permission violation in NATS during the tests above', () => {
  expect(violations(servers)).toEqual([]);
});
