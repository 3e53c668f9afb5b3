// One agent finds another and asks it for help, across an approval and a crash. Start Wakeline, and then: node main.mjs
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'wakeline';

const client = new Client();
const { conversations } = client;
const pool = `together-${Date.now()}`;
const [lead, scribe] = [`lead-${pool}`, `scribe-${pool}`];
const workspaces = mkdtempSync(join(tmpdir(), 'together-'));
const startWorker = () => fork(new URL('worker.mjs', import.meta.url), [pool, workspaces]);

async function until(id, holds) {
  for (; ; await sleep(100)) {
    const conversation = await conversations.get(id);
    if (holds(conversation)) return conversation;
  }
}

await conversations.create(scribe, { pool, capabilities: ['minutes'], permissions: ['write'] });
// The scribe can't write for an agent that may not write itself.
await conversations.create(lead, { pool, permissions: ['message', 'write'] });
let worker = startWorker();
await conversations.send(lead, { text: 'Have our decision written down.' });

const { calls } = await until(scribe, ({ state }) => state === 'asking');
await until(lead, ({ state }) => state === 'idle');
console.log(`The scribe waits for approval of ${calls[0].tool} ${calls[0].preview}`);
worker.kill('SIGKILL');
await once(worker, 'exit');
console.log('The worker is killed. The call is approved, and another worker starts.');
await conversations.approve(scribe, { call: [calls[0].call] });
worker = startWorker();

await until(lead, ({ lastTurn }) => lastTurn.turn > 0);
for (const { role, from, to, tool, calls, text } of (await conversations.messages(lead)).items)
  console.log(`  ${from?.conversation ?? tool ?? role}${to ? ` to ${to}` : ''}: ${text || calls[0].tool}`);
console.log(`minutes.md: ${readFileSync(join(workspaces, scribe, 'minutes.md'), 'utf8')}`);
console.log(`For the whole chain, run: wakeline why conversation ${lead}`);
worker.disconnect();
await client.close();
