import { Client } from '@wakeline/sdk';
import { callProxyFrom, converse, exampleAgentIs, runBlueprint, verify } from './checks.js';
import { Guide } from './guide.js';
import { forwardGateway, jobResult, rolledOut, WAIT_MS } from './kubectl.js';
import { Load } from './load.js';
import { startS3 } from './s3.js';

const RELEASE_0_1_0 = 'a2427b4';

it("upgrades an installation from 0.1.0's guide by the changelog's steps, under load", async () => {
  await startS3();
  const released = await Guide.released(RELEASE_0_1_0, 'small');
  const token = await released.install();
  await rolledOut();
  const client = new Client({ url: await forwardGateway(), token, retryMs: WAIT_MS });
  expect(await converse(client, 'before')).toBe('completed');
  expect(await runBlueprint(client, 'before')).toBe('succeeded');
  await released.runLine('create job --from=cronjob/backup');
  expect(await jobResult('first-backup')).toMatchObject({ log: expect.stringContaining('Added') });

  const current = Guide.current('small');
  const load = new Load(client);
  await current.configure();
  await load.during(async () => {
    await current.apply();
    await rolledOut();
  });

  expect(await load.lost()).toEqual([]);
  expect((await client.conversations.messages('before')).items).toHaveLength(2);
  expect(await client.runs.get('before')).toMatchObject({ outcome: 'succeeded' });
  expect(await converse(client, 'after')).toBe('completed');
  expect(await runBlueprint(client, 'after')).toBe('succeeded');
  await client.conversations.create('long', { pool: 'none' });
  await client.conversations.send('long', { text: 'word '.repeat(100_000) });
  await exampleAgentIs(client, 'running');
  expect(await callProxyFrom('example-agent', token)).toContain('no_provider');
  expect(await verify()).toMatchObject({ ok: true, blobs: 1 });
  await current.run('create job --from=cronjob/backup', { 'first-backup': 'second-backup' });
  expect(await jobResult('second-backup')).toEqual({ failed: 0, log: expect.stringContaining('Added') });
});
