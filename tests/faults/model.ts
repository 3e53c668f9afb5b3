import { setTimeout as sleep } from 'node:timers/promises';
import { ProviderServer } from '../support/providers/server.js';
import type { ModelCall } from './history.js';

const CHUNKS = 4;
const CHUNK_MS = 120;

/** A provider whose every chunk names its call, so that text from two attempts at one turn can't pass for a reply. */
export async function startModel(): Promise<{ env: Record<string, string>; calls: ModelCall[] }> {
  const [server, calls] = [await ProviderServer.start('openai-compatible'), [] as ModelCall[]];
  server.answer = async ({ messages }, reply) => {
    server.requests.length = 0;
    const asked = messages.at(-1)?.text ?? '';
    const chunks = [`re: ${asked}`, ...Array.from({ length: CHUNKS }, (_, part) => ` ${calls.length}.${part}`)];
    calls.push({ asked, reply: chunks.join(''), beganMs: Date.now() });
    for (const chunk of chunks) {
      reply.text(chunk);
      await sleep(CHUNK_MS);
    }
    reply.finish();
  };
  return { env: { ...server.env, WAKELINE_PROVIDER: server.provider, WAKELINE_MODEL: 'test' }, calls };
}
