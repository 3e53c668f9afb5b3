import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { LocalNats, newDatabase, startDev, tempDir, until, wakeline } from '@testing';
import { Client } from '@wakeline/sdk';

/** A server with no operator takes the key, and passes over the JWT. */
function newUser() {
  const [pair, credsFile] = [nkeys.createUser(), join(tempDir(), 'user.creds')];
  const block = (name, text) => `-----BEGIN ${name}-----\n${text}\n------END ${name}------\n`;
  writeFileSync(
    credsFile,
    block('NATS USER JWT', 'e30.e30.e30') + block('USER NKEY SEED', Buffer.from(pair.getSeed())),
  );
  return { nkey: pair.getPublicKey(), credsFile };
}

const [service, client] = [newUser(), newUser()];
let server, api;
beforeAll(async () => {
  const permissions = { publish: ['wakeline.v1.cmd.>', 'wakeline.v1.query.>'], subscribe: '_INBOX.ours.>' };
  server = await LocalNats.start({
    authorization: { users: [{ nkey: service.nkey }, { nkey: client.nkey, permissions }] },
  });
  const env = { WAKELINE_NATS_URL: server.url, WAKELINE_NATS_CREDS_FILE: service.credsFile };
  ({ api } = await startDev({ env: { ...env, WAKELINE_DATABASE_URL: await newDatabase() } }));
  await api.create('a');
});

it('lets the CLI reach the log with a credentials file, and explains the refusal without one', async () => {
  const verify = (env) => wakeline(['verify', '--nats', server.url], env).result();
  expect(await verify({ WAKELINE_NATS_CREDS_FILE: service.credsFile })).toMatchObject({ code: 0 });
  expect(await verify({})).toMatchObject({ code: 1, stderr: expect.stringMatching(/Authorization Violation/) });
});

it('follows events from the SDK as a user with its own inbox and no live subjects', async () => {
  const sdk = new Client({ url: server.url, nats: { credsFile: client.credsFile, inboxPrefix: '_INBOX.ours' } });
  const [revisions, ending] = [[], new AbortController()];
  const following = (async () => {
    for await (const { event } of sdk.follow({ kind: 'agent', id: 'a', after: 0 }, ending))
      revisions.push(event.revision);
  })();
  for (const to of ['starting', 'running']) {
    const { revision } = await sdk.agents.transition('a', { to });
    await until(() => revisions.includes(revision));
  }
  ending.abort();
  await following;
  await sdk.close();
  expect(revisions).toEqual([1, 2, 3]);
});
