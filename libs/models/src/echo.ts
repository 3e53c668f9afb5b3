import type {
  LanguageModelV3,
  LanguageModelV3Prompt,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
} from '@ai-sdk/provider';
import { textOf } from './prompt-text.js';

const INTRODUCTION = ['This is the echo provider, ', 'not a real model. ', 'You said:\n\n'];
const STOP = { unified: 'stop', raw: 'stop' } as const;

/** Stands in for a model, so that conversations can be tried with no key. */
export const echo: LanguageModelV3 = {
  specificationVersion: 'v3',
  provider: 'echo',
  modelId: 'echo',
  supportedUrls: {},

  doGenerate({ prompt }) {
    const { chunks, usage } = answer(prompt);
    const content = [{ type: 'text' as const, text: chunks.join('') }];
    return Promise.resolve({ content, finishReason: STOP, usage, warnings: [] });
  },

  doStream({ prompt }) {
    const { chunks, usage } = answer(prompt);
    const stream = new ReadableStream<LanguageModelV3StreamPart>({
      start(parts) {
        parts.enqueue({ type: 'stream-start', warnings: [] });
        parts.enqueue({ type: 'text-start', id: '0' });
        for (const delta of chunks) parts.enqueue({ type: 'text-delta', id: '0', delta });
        parts.enqueue({ type: 'text-end', id: '0' });
        parts.enqueue({ type: 'finish', finishReason: STOP, usage });
        parts.close();
      },
    });
    return Promise.resolve({ stream });
  },
};

function answer(prompt: LanguageModelV3Prompt): { chunks: string[]; usage: LanguageModelV3Usage } {
  const last = prompt.findLast(({ role }) => role === 'user');
  const chunks = [...INTRODUCTION, last ? textOf(last) : ''];
  const [input, output] = [estimate(prompt.map(textOf)), estimate(chunks)];
  const usage = {
    inputTokens: { total: input, noCache: input, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: output, text: output, reasoning: undefined },
  };
  return { chunks, usage };
}

function estimate(texts: string[]): number {
  return Math.ceil(texts.reduce((sum, text) => sum + text.length, 0) / 4);
}
