import { defer, LocalNats, until } from '@testing';
import { connectLog, JetStreamDraftStore } from '../index.js';

const chunk = (text) => ({ lease: 'l', turn: 0, revision: 1, offset: 0, text });

/**
 * A draft store that has a reply, and that restarts have left with no leader: two nodes are back, and neither remembers
 * its stream.
 */
async function stuckDraftStore() {
  const nodes = await LocalNats.cluster();
  const log = await connectLog(nodes[0].url);
  defer(() => log.nats.close());
  await until(() => log.create(3).then(() => true));
  const drafts = new JetStreamDraftStore(log, 3);
  await until(() => drafts.write('a', chunk('old'), 0));
  await Promise.all(nodes.map((node) => node.down('SIGKILL')));
  await Promise.all(nodes.slice(0, 2).map((node) => node.up()));
  await until(() =>
    log.append(`wakeline.log.agent.${crypto.randomUUID()}`, [Buffer.from('x')], 0).then(Number.isInteger),
  );
  await expect(drafts.last('a')).rejects.toMatchObject({ code: 'unavailable' });
  return { drafts, third: nodes[2] };
}

it.concurrent.each([
  ['a write', (drafts) => drafts.write('b', chunk('new'), 0)],
  ['an erasure', (drafts) => drafts.purge('a')],
])('deletes a draft stream that has no leader while the log has one, when %s fails on it', async (_, use) => {
  const { drafts, third } = await stuckDraftStore();
  await expect(use(drafts)).rejects.toMatchObject({ code: 'unavailable' });
  await until(async () => {
    await use(drafts).catch(() => undefined);
    return (await drafts.last('a')) === undefined;
  }, 90_000);
  await drafts.purge('a');
  await third.up();
  await until(() => drafts.write('b', chunk('new'), 0));
  expect(await until(() => drafts.read('b', 'l'))).toEqual({ text: 'new' });
});
