import { idle, messagesIn, newDatabase, ProviderServer, say, startDev } from '@testing';
import { Client } from '@wakeline/sdk';

// The backup was written by commit a2427b4, with Gemini. It has a tool call, a truncated reply, a refusal, and a call
// that waits for approval.
it('opens a conversation that the first release stored, and continues it', async () => {
  const [gemini, anthropic] = [await ProviderServer.start('gemini'), await ProviderServer.start('anthropic')];
  const env = { ...gemini.env, ...anthropic.env, WAKELINE_DATABASE_URL: await newDatabase() };
  const dev = await startDev({ args: ['--restore', 'tests/e2e/backup-v1-conversation'], env });
  const client = new Client({ url: dev.url });
  await client.command('system', 'main', 'release', {});
  const messages = await messagesIn(client, 'notes');
  expect(messages.map(({ role }) => role).join(' ')).toBe('user model tool model user error user model');
  expect(messages[3]).toMatchObject({ text: 'There are no', finishReason: 'length' });

  gemini.answer = (_, reply) => {
    reply.text('Written');
    reply.finish();
  };
  await client.conversations.approve('notes');
  expect((await idle(client, 'notes')).lastTurn).toMatchObject({ turn: 6, outcome: 'completed' });
  expect(gemini.requests).toMatchObject([{ thoughts: ['I should look first', 'I will write it'] }]);
  expect(JSON.stringify(gemini.requests[0].body)).toContain('Wrote 8 bytes to note.txt');
  expect(JSON.stringify(gemini.requests[0].body)).not.toContain('picture');

  await client.settings.change('default', { provider: 'anthropic', model: 'claude-opus-5-5' });
  expect((await say(client, 'notes', 'Thanks')).text).toBe('re: Thanks');
});
