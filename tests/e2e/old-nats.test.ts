import { once } from 'node:events';
import { createServer } from 'node:net';
import { defer, lifeOf, openLog, startNats, tempDir, wakeline, write } from '@testing';
import { connectLog } from '@wakeline/log';

const REFUSAL = 'This nats-server is version 2.11.9, and Wakeline needs 2.12 or later';
let url;

// A stand-in that only greets its clients as an older server does, and answers their pings.
beforeAll(async () => {
  const server = createServer((socket) => {
    socket.on('error', () => {});
    socket.on('data', (bytes) => bytes.includes('PING') && socket.write('PONG\r\n'));
    socket.write(`INFO ${JSON.stringify({ version: '2.11.9', proto: 1, headers: true, max_payload: 2 ** 20 })}\r\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close());
  url = `nats://127.0.0.1:${server.address().port}`;
});

it('ends a service on a NATS that is too old, with both versions in its message', async () => {
  const env = { WAKELINE_ACCESS: 'open', WAKELINE_NATS_URL: url };
  const result = await wakeline(['serve', 'lifecycle', '--port', 0], env).result();
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(REFUSAL) });
});

it('refuses a restore to a NATS that is too old, without waiting for the server to change', async () => {
  const source = await startNats();
  const dir = tempDir();
  await write(await openLog(source), 'a', ...lifeOf('a', 1));
  await wakeline(['backup', dir, '--nats', source]).result();
  const result = await wakeline(['restore', dir, '--nats', url, '--wait-ms', 600_000]).result();
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(REFUSAL) });
});

it('creates no stream and appends nothing, as after a reconnection to an older node', async () => {
  const log = await connectLog(url);
  defer(() => log.nats.close());
  await expect(log.create(1)).rejects.toThrow(REFUSAL);
  await expect(log.append('wakeline.log.agent.a', [Buffer.from('x')], 0)).rejects.toThrow(REFUSAL);
});
