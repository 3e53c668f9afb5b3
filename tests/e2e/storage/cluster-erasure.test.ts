import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer, LocalNats, newDatabase, openLog, serveAll, until, wakeline } from '@testing';
import { filesWith } from '@testing/disk';
import { Client } from '@wakeline/sdk';

let nodes, url, services, client, log;

beforeAll(async () => {
  nodes = await LocalNats.cluster();
  url = nodes.map((node) => node.url).join(',');
  const database = await newDatabase();
  services = await serveAll({ WAKELINE_NATS_URL: url, WAKELINE_DATABASE_URL: database, WAKELINE_LOG_REPLICAS: '3' });
  client = new Client({ url: services.gateway.url });
  log = await openLog(url);
  defer(() => client.close());
});

const filesOfAllNodes = (marker) => nodes.flatMap((node) => filesWith(marker, node.dir));

/** A conversation with a new marker in events, a blob, a snapshot and a reply that is still being written. */
async function converse(id) {
  const marker = randomBytes(16).toString('hex');
  const { conversations } = client;
  await conversations.create(id, { title: marker });
  await conversations.send(id, { text: `${marker} `.repeat(40_000) });
  const { grant } = await conversations.claim(id, { worker: 'w', agent: 'a', ttlMs: 600_000 });
  await conversations.write(id, { lease: grant.lease, offset: 0, text: marker });
  for (let step = 0; step < 16; step++) await conversations.rename(id, { title: `${marker} ${step}` });
  // Each node has the marker in the log and in the blobs' stream, and in the Raft log of each.
  await until(() => filesOfAllNodes(marker).length >= 12);
  return marker;
}

async function expectErased(id, marker) {
  await until(async () => {
    const { body } = await log.last(`wakeline.log.conversation.${id}`);
    return Buffer.from(body).includes('wakeline.conversation.erased.v1');
  }, 90_000);
  // A node compacts in the background. Left to itself, it would do so 2 minutes after its start at the earliest.
  await until(() => {
    expect(filesOfAllNodes(marker)).toEqual([]);
    return true;
  }, 10_000);
}

it('leaves no deleted text in any file of an idle cluster', async () => {
  const marker = await converse('idle');
  await client.conversations.delete('idle');
  await expectErased('idle', marker);
});

it('leaves no deleted text while other clients write, and refuses none of their commands', async () => {
  const marker = await converse('busy');
  let isWriting = true;
  const writers = Array.from({ length: 4 }, async () => {
    // Without a pause, the writers would take the whole machine for as long as the erasure lasts.
    while (isWriting) await Promise.all([services.gateway.api.create(crypto.randomUUID()), sleep(50)]);
  });
  await client.conversations.delete('busy');
  await expectErased('busy', marker).finally(() => (isWriting = false));
  await Promise.all(writers);
});

it('waits for a node that is down, then leaves no deleted text there either, and the log stays valid', async () => {
  const marker = await converse('patient');
  const { cluster } = await log.manager.streams.info('WAKELINE');
  const follower = nodes.find(({ name }) => name !== cluster.leader);
  await follower.down('SIGKILL');
  await client.conversations.delete('patient');
  await services.lifecycle.child.prints(new RegExp(`until the NATS node ${follower.name} is back`));
  await follower.up();
  await expectErased('patient', marker);

  // The node that came back has a whole log, which it shows by serving as the leader.
  await until(async () => {
    const { cluster } = await log.manager.streams.info('WAKELINE');
    if (cluster.leader === follower.name) return true;
    const placement = JSON.stringify({ placement: { preferred: follower.name } });
    await log.nats.request('$JS.API.STREAM.LEADER.STEPDOWN.WAKELINE', placement);
  });
  await client.agents.register('afterwards', { name: 'afterwards', version: '1' });
  const { stdout } = await wakeline(['verify', '--json'], { WAKELINE_NATS_URL: url }).result();
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, faults: [] });
});
