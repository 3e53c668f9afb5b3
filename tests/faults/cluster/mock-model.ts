import { setTimeout as sleep } from 'node:timers/promises';
import { ProviderServer } from '../../support/providers/server.js';
import type { ModelCall } from '../history.js';

const NUMBERED_CHUNKS = 4;
const CHUNK_GAP_MS = 120;

/**
 * Starts the model provider that the fault suite's workers call. It returns the workers' settings, and a list that
 * grows with each call. A reply's chunks carry the call's number, so that text mixed from two attempts at one turn
 * can't pass for a real reply.
 */
export async function startMockModel(): Promise<{ env: Record<string, string>; calls: ModelCall[] }> {
  const server = await ProviderServer.start('openai-compatible');
  const calls: ModelCall[] = [];

  server.answer = async ({ messages }, reply) => {
    // The server keeps every request, which would fill the memory in a long run.
    server.requests.length = 0;

    const prompt = messages.at(-1)?.text ?? '';
    const numberedChunks = Array.from({ length: NUMBERED_CHUNKS }, (_, index) => ` ${calls.length}.${index}`);
    const chunks = [`re: ${prompt}`, ...numberedChunks];
    calls.push({ asked: prompt, reply: chunks.join(''), beganMs: Date.now() });

    for (const chunk of chunks) {
      reply.text(chunk);
      await sleep(CHUNK_GAP_MS);
    }
    reply.finish();
  };

  return { env: { ...server.env, WAKELINE_PROVIDER: server.provider, WAKELINE_MODEL: 'test' }, calls };
}
