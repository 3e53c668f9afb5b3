import { connect } from 'nats';
import { defer } from '@testing';
import { Cluster, ready } from './cluster.js';
import { Manifests } from './manifests.js';
import { newSecrets } from './tools.js';

const USERS = ['lifecycle', 'registry', 'persistence', 'gateway', 'worker', 'proxy', 'backup', 'client'];
let cluster;

beforeAll(async () => {
  cluster = new Cluster(await Manifests.render('small'), { wakeline: (await newSecrets()).secret });
  await ready(await cluster.start('nats'));
});

async function connectAs(user, more) {
  const { WAKELINE_NATS_URL: servers, WAKELINE_NATS_PASSWORD: pass } = cluster.asNatsUser(user);
  const nats = await connect({ servers, user, pass, inboxPrefix: `_INBOX.${user}`, ...more });
  defer(() => nats.close());
  return nats;
}

/**
 * NATS does not acknowledge a publish that it allows. So a publish that it always refuses follows, and must be the
 * first refusal.
 */
async function permitted(nats, act) {
  const statuses = nats.status();
  act(nats);
  nats.publish('nobody.may');
  for await (const { permissionContext } of statuses)
    if (permissionContext) return permissionContext.subject === 'nobody.may';
}

async function whoMay(act) {
  const allowed = await Promise.all(USERS.map(async (user) => permitted(await connectAs(user), act)));
  return USERS.filter((_, index) => allowed[index]);
}

const READERS = ['registry', 'persistence', 'gateway', 'backup'];

it.each([
  ['wakeline.log.agent.a', ['lifecycle']],
  ['wakeline.v1.event.agent.a', []],
  ['wakeline.v1.event.token.a', []],
  ['wakeline.v1.cmd.agent.a.stop', ['gateway', 'worker', 'proxy', 'client']],
  ['wakeline.v1.query.agent.list', ['gateway', 'worker', 'proxy', 'client']],
  ['wakeline.internal.period-spending', ['lifecycle']],
  ['wakeline.internal.denied', ['lifecycle', 'registry', 'persistence', 'gateway']],
  ['wakeline.internal.pulse.gateway', ['lifecycle', 'gateway']],
  ['wakeline.internal.past.agent.list', ['lifecycle', 'registry']],
  ['wakeline.internal.view.audit.rebuild', ['lifecycle']],
  ['wakeline.internal.view.audit.digests', ['lifecycle', 'backup']],
  ['$JS.API.STREAM.MSG.GET.WAKELINE', ['lifecycle']],
  ['$JS.API.CONSUMER.CREATE.WAKELINE', ['lifecycle']],
  ...READERS.map((user) => [`wakeline.internal.relay.${user}.STREAM.MSG.GET.WAKELINE`, ['lifecycle', user]]),
  ...['CREATE', 'UPDATE', 'DELETE', 'PURGE', 'RESTORE', 'MSG.DELETE'].map((verb) => [
    `$JS.API.STREAM.${verb}.WAKELINE`,
    ['lifecycle'],
  ]),
  ['$KV.WAKELINE_SNAPSHOTS.agent.a.v1', ['lifecycle']],
  ['$O.WAKELINE_BLOBS.C.a', ['lifecycle']],
  ['wakeline.internal.blob-part', ['lifecycle', 'gateway']],
  ...[
    ['OBJ_WAKELINE_BLOBS', ['persistence', 'gateway', 'backup']],
    ['WAKELINE_DRAFTS', ['persistence', 'gateway']],
  ].flatMap(([stream, allowed]) =>
    READERS.map((user) => [
      `wakeline.internal.relay.${user}.STREAM.MSG.GET.${stream}`,
      allowed.includes(user) ? ['lifecycle', user] : ['lifecycle'],
    ]),
  ),
  ['wakeline.draft.c.lease', ['lifecycle']],
  ['wakeline.v1.stream.conversation.c.lease', []],
  ['wakeline.internal.offered', ['lifecycle']],
  ['_INBOX.gateway.a', ['lifecycle', 'registry', 'persistence']],
  ['_INBOX.lifecycle.a', ['lifecycle', 'registry', 'persistence']],
  ['_INBOX.lifecycle.a.b', ['lifecycle']],
  ['_INBOX.backup.a.b', ['lifecycle']],
])('allows publishing on %s only to %j', async (subject, users) => {
  expect(await whoMay((nats) => nats.publish(subject))).toEqual(users);
});

it.each([
  ['>', []],
  ['wakeline.>', []],
  ['wakeline.log.>', []],
  ['wakeline.v1.cmd.agent.a.stop', ['lifecycle']],
  ['wakeline.v1.query.agent.list', ['lifecycle', 'registry', 'persistence']],
  ['wakeline.v1.event.agent.a', ['gateway', 'worker']],
  ['wakeline.v1.event.conversation.c', ['persistence', 'gateway', 'worker']],
  ['wakeline.v1.event.run.r', ['gateway', 'worker']],
  ['wakeline.v1.event.board.b', ['gateway', 'worker']],
  ['wakeline.v1.event.memory.m', ['gateway']],
  ['wakeline.v1.event.transcript.t', ['gateway']],
  ['wakeline.internal.period-spending', ['registry']],
  ['wakeline.internal.view.runs.rebuild', ['registry']],
  ['wakeline.internal.view.boards.rebuild', ['registry']],
  ['wakeline.internal.view.memories.rebuild', ['persistence']],
  ['wakeline.v1.stream.conversation.c.lease', ['persistence', 'gateway']],
  ['wakeline.draft.>', []],
  ['wakeline.v1.event.token.a', ['lifecycle', 'registry', 'persistence', 'gateway']],
  ['wakeline.internal.denied', ['lifecycle']],
  ['wakeline.internal.relay.>', ['lifecycle']],
  ['_INBOX.>', []],
  ['_INBOX.*.>', []],
  ...USERS.map((user) => [`_INBOX.${user}.>`, [user]]),
])('allows subscribing to %s only to %j', async (subject, users) => {
  expect(await whoMay((nats) => nats.subscribe(subject, { callback() {} }))).toEqual(users);
});

it('does not let a service publish on any subject that a client names for its reply', async () => {
  const [registry, client] = [await connectAs('registry'), await connectAs('client')];
  const requests = registry.subscribe('wakeline.v1.query.>');
  await registry.flush();
  client.publish('wakeline.v1.query.agent.list', '', { reply: 'wakeline.log.agent.a' });
  const { value: request } = await requests[Symbol.asyncIterator]().next();
  expect(await permitted(registry, () => request.respond('{}'))).toBe(false);
});

it.each([
  ['no user', { user: undefined, pass: undefined }],
  ['a wrong password', { pass: 'wrong' }],
])('refuses a connection with %s', async (_, credentials) => {
  await expect(connectAs('client', credentials)).rejects.toThrow(/Authorization Violation/);
});
