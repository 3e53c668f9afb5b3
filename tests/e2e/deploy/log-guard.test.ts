import { copyFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInbox, headers, nanos } from '@nats-io/transport-node';
import { until, write, lifeOf } from '@testing';
import { encodeBlobText, BLOB_PART_BYTES } from '@wakeline/domain';
import { JetStreamBlobStore, ReadRelay, sha256 } from '@wakeline/log';
import { Kvm } from '@nats-io/kv';
import { Cluster, ready } from './cluster.js';
import { Manifests } from './manifests.js';
import { newSecrets } from './tools.js';

const READERS = ['gateway', 'registry', 'persistence', 'backup'];
const STREAMS = ['WAKELINE', 'OBJ_WAKELINE_BLOBS', 'KV_WAKELINE_SNAPSHOTS'];
const TEXT = 'a long text';
const BLOB = `conversation.kept.${sha256(encodeBlobText(TEXT))}`;
const json = JSON.stringify;

/** The shipped users, with the JetStream rights that a reader would need if there were no relay. */
function withDirectRights(users) {
  return users
    .replace('"wakeline.internal.pulse.gateway"', '$&\n"$O.WAKELINE_BLOBS.>"')
    .replace(/"wakeline\.internal\.relay\.\w+\./g, () => '"$JS.API.')
    .replace(/deny: .*/g, '');
}

async function startNats(overlay, editUsers = (users) => users) {
  const manifests = await Manifests.render(overlay);
  const { data } = manifests.ofKind('ConfigMap').find(({ data }) => data['users.conf']);
  data['users.conf'] = editUsers(data['users.conf']);
  const cluster = new Cluster(manifests, { wakeline: (await newSecrets()).secret });
  const pods = await cluster.start('nats');
  await ready(pods);
  const logs = {};
  for (const user of ['lifecycle', ...READERS, 'worker', 'proxy', 'client']) logs[user] = await cluster.openLog(user);
  await until(() => logs.lifecycle.manager.getAccountInfo().catch(() => undefined));
  return { cluster, pods, logs, replicas: pods.length, isDirect: editUsers === withDirectRights };
}

/** Gives each of the three streams something to lose, unless it has that already. */
async function fill({ logs: { lifecycle: log }, replicas }) {
  await log.create(replicas);
  if (!(await log.last('wakeline.log.agent.kept'))) await write(log, 'kept', ...lifeOf('kept', 2));
  await new JetStreamBlobStore(log, replicas).put(BLOB, encodeBlobText(TEXT));
  const snapshots = await new Kvm(log.js).create('WAKELINE_SNAPSHOTS', { history: 1, replicas });
  // In a cluster, the client's node may not know yet which node takes the new bucket's subjects.
  await until(() => snapshots.put('agent.kept.v0', '{}'));
}

/** What a write, a purge, a deletion or a new configuration of a stream would change. */
async function fingerprint({ logs: { lifecycle: log } }, stream) {
  const info = await log.manager.streams.info(stream).catch((error) => {
    if (error.name !== 'StreamNotFoundError') throw error;
  });
  return info ? json([info.created, info.config, info.state.messages, info.state.last_seq]) : 'deleted';
}

/** NATS calls a stream deleted before it has removed the stream's folder, and a new stream of that name would fail. */
async function untilFolderIsGone({ pods }, stream) {
  for (const { child } of pods) {
    const store = await child.prints(/Store Directory: +"(.*)"/);
    await until(() => !readdirSync(store, { recursive: true }).some((path) => path.endsWith(`streams/${stream}`)));
  }
}

const consumerConfig = (more) => ({
  filter_subject: 'wakeline.log.>',
  deliver_policy: 'by_start_sequence',
  opt_start_seq: 1,
  ack_policy: 'none',
  mem_storage: true,
  num_replicas: 1,
  inactive_threshold: nanos(60_000),
  ...more,
});
const creation = (more) =>
  json({ stream_name: 'WAKELINE', action: 'create', pedantic: false, config: consumerConfig(more) });
const SHORT_PULL = json({ batch: 1, max_bytes: 2 ** 20, expires: nanos(10) });

/**
 * Makes a consumer whose pulls end with an empty message, and returns the request for a pull. In a cluster, word of a
 * consumer takes a moment to spread, so a reader pulls until it has an answer.
 */
async function idleConsumer({ logs, isDirect }, user) {
  const { name } = await logs.lifecycle.manager.consumers.add('WAKELINE', consumerConfig({ opt_start_seq: 1e6 }));
  const request = `CONSUMER.MSG.NEXT.WAKELINE.${name}`;
  const { nats, apiPrefix } = logs[user];
  const subject = `${isDirect ? '$JS.API' : apiPrefix}.${request}`;
  if (READERS.includes(user)) await until(async () => (await nats.request(subject, SHORT_PULL)).headers.code === 408);
  return request;
}

/** Each way has JetStream itself publish on a subject that the user may not publish on. */
const WAYS = {
  'the answer to a read': (nats, api, target) => nats.publish(`${api}.STREAM.INFO.WAKELINE`, '', { reply: target }),
  'the end of a pull': async (nats, api, target, site, user) =>
    nats.publish(`${api}.${await idleConsumer(site, user)}`, SHORT_PULL, { reply: target }),
  "a blob's acknowledgement": (nats, _, target) => nats.publish('$O.WAKELINE_BLOBS.C.new', 'x', { reply: target }),
};

/** The way, the subject that it is aimed at, the stream that this changes, and the users that direct rights let do it. */
const DETOURS = [
  ['the answer to a read', 'wakeline.log.agent.kept', 'WAKELINE', READERS],
  ['the answer to a read', '$O.WAKELINE_BLOBS.C.kept', 'OBJ_WAKELINE_BLOBS', READERS],
  ['the answer to a read', '$KV.WAKELINE_SNAPSHOTS.agent.kept.v0', 'KV_WAKELINE_SNAPSHOTS', READERS],
  ['the end of a pull', '$JS.API.STREAM.PURGE.WAKELINE', 'WAKELINE', READERS],
  ['the end of a pull', '$JS.API.STREAM.DELETE.WAKELINE', 'WAKELINE', READERS],
  ["a blob's acknowledgement", 'wakeline.log.agent.kept', 'WAKELINE', ['gateway']],
];

/** Requests of JetStream's API that change the log, each with its body. */
const ORDERS = [
  ['STREAM.UPDATE.WAKELINE', (config) => json({ ...config, max_msgs: 1000 })],
  ['STREAM.MSG.DELETE.WAKELINE', (_, state) => json({ seq: state.last_seq })],
  ['STREAM.PURGE.WAKELINE', () => ''],
  ['STREAM.DELETE.WAKELINE', () => ''],
];

async function order(site, user, api, [request, bodyOf]) {
  const { config, state } = await site.logs.lifecycle.manager.streams.info('WAKELINE');
  const { nats, inboxPrefix } = site.logs[user];
  nats.publish(`${api}.${request}`, bodyOf(config, state), { reply: createInbox(inboxPrefix) });
}

function detour(site, user, api, way, target) {
  return WAYS[way](site.logs[user].nats, api, target, site, user);
}

/** A consumer delivers only to a subject that has a subscriber of its own, such as an inbox. */
function deliverTo({ nats, inboxPrefix }, api, target) {
  const body = creation({ deliver_subject: target });
  nats.publish(`${api}.CONSUMER.CREATE.WAKELINE`, body, { reply: createInbox(inboxPrefix) });
}

function emptyBlobStore({ nats }) {
  const rollup = headers();
  rollup.set('Nats-Rollup', 'all');
  nats.publish('$O.WAKELINE_BLOBS.M.new', '{}', { headers: rollup });
}

/** Waits for an answer where JetStream's would come, and returns the first: a forged one, or the real one sent afterwards. */
async function firstAnswer({ logs }, victim, forge) {
  const { nats, inboxPrefix } = logs[victim];
  const inbox = `${createInbox(inboxPrefix)}.token`;
  const answers = nats.subscribe(inbox, { max: 1 });
  await nats.flush();
  await forge(inbox);
  logs.lifecycle.nats.publish(inbox, 'real');
  for await (const answer of answers) return answer.string();
}

describe.each(['small', 'ha'])('the NATS of the overlay %s', (overlay) => {
  describe('with the shipped users', () => {
    let site, before;
    const fingerprints = () => Promise.all(STREAMS.map((stream) => fingerprint(site, stream)));

    /** A pull that the relay passes on, and that JetStream ends, comes after all that the user sent before it. */
    async function settle(user) {
      await site.logs[user].nats.flush();
      await idleConsumer(site, user);
    }

    beforeAll(async () => {
      site = await startNats(overlay);
      const lifecycle = await site.cluster.start('lifecycle');
      site.pods.push(...lifecycle);
      await ready(lifecycle);
      await fill(site);
      before = await fingerprints();
    });

    afterAll(() => Promise.all(site.pods.map(({ child }) => child.kill('SIGKILL'))));

    it.each([...READERS, 'worker', 'proxy', 'client'])(
      'lets %s change no stream, directly or indirectly',
      async (user) => {
        for (const api of ['$JS.API', ...['lifecycle', ...READERS].map((name) => `wakeline.internal.relay.${name}`)]) {
          for (const [way, target] of DETOURS) await detour(site, user, api, way, target);
          for (const one of ORDERS) await order(site, user, api, one);
        }
        emptyBlobStore(site.logs[user]);
        await settle(user);
        expect(await fingerprints()).toEqual(before);
      },
    );

    it('lets no reader direct the message trace of a read into the log', async () => {
      const trace = headers();
      trace.set('Nats-Trace-Dest', 'wakeline.log.agent.kept');
      for (const user of READERS) {
        const { nats, apiPrefix, inboxPrefix } = site.logs[user];
        nats.publish(`${apiPrefix}.STREAM.INFO.WAKELINE`, '', { headers: trace, reply: createInbox(inboxPrefix) });
        await settle(user);
      }
      expect(await fingerprints()).toEqual(before);
    });

    it('tells a reader why the relay refused its consumer', async () => {
      const adding = site.logs.backup.manager.consumers.add('WAKELINE', consumerConfig({ deliver_subject: 'a' }));
      await expect(adding).rejects.toThrow(/The relay refused CONSUMER.CREATE.WAKELINE.*deliver_subject/s);
    });

    it('tells a reader at once that its consumer is gone', async () => {
      const { nats, apiPrefix } = site.logs.backup;
      const pulling = nats.request(`${apiPrefix}.CONSUMER.MSG.NEXT.WAKELINE.gone`, SHORT_PULL, { timeout: 20_000 });
      await expect(pulling).rejects.toThrow(/no responders/);
    });

    it.each([
      ['registry', 'lifecycle'],
      ['persistence', 'lifecycle'],
      ['registry', 'backup'],
      ['persistence', 'backup'],
    ])("lets %s forge none of JetStream's answers to %s", async (user, victim) => {
      const { nats } = site.logs[user];
      const answer = await firstAnswer(site, victim, async (inbox) => {
        nats.publish(inbox, 'forged');
        for (const api of ['$JS.API', site.logs[user].apiPrefix]) deliverTo(site.logs[user], api, inbox);
        for (const subject of ['ping.lifecycle', 'denied', `relay.${user}.STREAM.INFO.WAKELINE`])
          nats.publish(`wakeline.internal.${subject}`, '', { reply: inbox });
        await settle(user);
      });
      expect(answer).toBe('real');
    });

    it('lets the gateway add a blob, but not put other content under the name of one', async () => {
      const { nats } = site.logs.gateway;
      const send = async (id, text, digest = sha256(encodeBlobText(text))) => {
        const content = Buffer.from(encodeBlobText(text));
        const part = { kind: 'conversation', id, digest, bytes: content.length, offset: 0 };
        const body = json({ ...part, base64: content.toString('base64', 0, BLOB_PART_BYTES) });
        return (await nats.request('wakeline.internal.blob-part', body, { timeout: 20_000 })).json();
      };
      const blobs = new JetStreamBlobStore(site.logs.gateway);
      expect(await send('new', 'another text')).toEqual({});
      expect(await blobs.get(`conversation.new.${sha256(encodeBlobText('another text'))}`)).toBeDefined();
      expect(await send('kept', 'a forged text', sha256(encodeBlobText(TEXT)))).toMatchObject({ reason: 'bad_blob' });
      // This text has the length of the real one.
      await send('kept', 'a fake text', sha256(encodeBlobText(TEXT)));
      expect(Buffer.from(await blobs.get(BLOB))).toEqual(Buffer.from(encodeBlobText(TEXT)));
    });
  });

  // These show that the attempts above are real ones.
  describe('if readers had JetStream rights', () => {
    let site;

    async function changes(stream, attempt) {
      await fill(site);
      const before = await fingerprint(site, stream);
      await attempt();
      await until(async () => (await fingerprint(site, stream).catch(() => before)) !== before, 10_000);
      if ((await fingerprint(site, stream).catch(() => before)) === 'deleted') await untilFolderIsGone(site, stream);
    }

    beforeAll(async () => {
      site = await startNats(overlay, withDirectRights);
    });

    afterAll(() => Promise.all(site.pods.map(({ child }) => child.kill('SIGKILL'))));

    it.each(DETOURS)('would let %s be directed to %s', async (way, target, stream, users) => {
      for (const user of users) await changes(stream, () => detour(site, user, '$JS.API', way, target));
    });

    it.each(ORDERS)('would still take %s from lifecycle', async (request, bodyOf) => {
      await changes('WAKELINE', () => order(site, 'lifecycle', '$JS.API', [request, bodyOf]));
    });

    it('would let the gateway empty the blob store', async () => {
      await changes('OBJ_WAKELINE_BLOBS', () => emptyBlobStore(site.logs.gateway));
      expect(await new JetStreamBlobStore(site.logs.lifecycle).get(BLOB)).toBeUndefined();
    });

    it.each(READERS)("would let a consumer of %s deliver to lifecycle's inbox", async (user) => {
      await fill(site);
      const inbox = site.logs.lifecycle.nats.subscribe(`_INBOX.lifecycle.${user}.token`, { max: 1, timeout: 20_000 });
      deliverTo(site.logs[user], '$JS.API', inbox.getSubject());
      const { value: delivered } = await inbox[Symbol.asyncIterator]().next();
      expect(delivered.subject).toMatch(/^wakeline\.log\./);
    });

    it("would let the registry forge JetStream's answer to lifecycle", async () => {
      const { nats } = site.logs.registry;
      const forgedFirst = async () => {
        const answer = await firstAnswer(site, 'lifecycle', (inbox) => {
          nats.publish(inbox, 'forged');
          return nats.request('$JS.API.STREAM.INFO.WAKELINE', '', { timeout: 20_000 });
        });
        return answer === 'forged';
      };
      expect(await until(forgedFirst)).toBe(true);
    });
  });
});

it('starts relaying once NATS has loaded users that allow the relay', async () => {
  const { pods, logs } = await startNats('small', (users) => users.replace('"wakeline.internal.relay.>"', ''));
  await logs.lifecycle.create(1);
  const failures = [];
  new ReadRelay(logs.lifecycle.nats, (_, error) => failures.push(error.message));
  expect(await until(() => failures[0])).toMatch(/Permissions Violation/);
  await expect(logs.gateway.end()).rejects.toThrow(/through the lifecycle service, and none is running/);

  const server = pods[0].child.process;
  copyFileSync('k8s/base/nats/users.conf', join(dirname(server.spawnargs.at(-1)), 'users.conf'));
  server.kill('SIGHUP');
  expect(await logs.backup.end()).toBe(0);
});

it("retries a backup's read that was lost when the relay died", async () => {
  const { logs } = await startNats('small');
  const { nats } = logs.lifecycle;
  await logs.lifecycle.create(1);
  nats.subscribe('wakeline.internal.relay.>', { max: 1, callback: () => void new ReadRelay(nats, () => undefined) });
  await nats.flush();
  expect(await logs.backup.end()).toBe(0);
});
