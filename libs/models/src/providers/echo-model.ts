import type {
  LanguageModelV3,
  LanguageModelV3Prompt,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
} from '@ai-sdk/provider';
import { textOfMessage } from '../requests/message-text.js';

const INTRODUCTION_CHUNKS = ['This is the echo provider, ', 'not a real model. ', 'You said:\n\n'];
const FINISH_REASON = { unified: 'stop', raw: 'stop' } as const;
const CHARS_PER_TOKEN = 4;

/** A stand-in for a model, which repeats the user's last message, so that conversations can be tried with no key. */
export const echoModel: LanguageModelV3 = {
  specificationVersion: 'v3',
  provider: 'echo',
  modelId: 'echo',
  supportedUrls: {},

  doGenerate({ prompt }) {
    const { chunks, usage } = buildReply(prompt);
    const content = [{ type: 'text' as const, text: chunks.join('') }];
    return Promise.resolve({ content, finishReason: FINISH_REASON, usage, warnings: [] });
  },

  doStream({ prompt }) {
    const { chunks, usage } = buildReply(prompt);
    const stream = new ReadableStream<LanguageModelV3StreamPart>({
      start(controller) {
        controller.enqueue({ type: 'stream-start', warnings: [] });
        controller.enqueue({ type: 'text-start', id: '0' });
        for (const delta of chunks) controller.enqueue({ type: 'text-delta', id: '0', delta });
        controller.enqueue({ type: 'text-end', id: '0' });
        controller.enqueue({ type: 'finish', finishReason: FINISH_REASON, usage });
        controller.close();
      },
    });
    return Promise.resolve({ stream });
  },
};

function buildReply(prompt: LanguageModelV3Prompt): { chunks: string[]; usage: LanguageModelV3Usage } {
  const lastUserMessage = prompt.findLast(({ role }) => role === 'user');
  const chunks = [...INTRODUCTION_CHUNKS, lastUserMessage ? textOfMessage(lastUserMessage) : ''];

  const inputTokens = estimateTokenCount(prompt.map(textOfMessage));
  const outputTokens = estimateTokenCount(chunks);
  const usage = {
    inputTokens: { total: inputTokens, noCache: inputTokens, cacheRead: undefined, cacheWrite: undefined },
    outputTokens: { total: outputTokens, text: outputTokens, reasoning: undefined },
  };
  return { chunks, usage };
}

function estimateTokenCount(texts: string[]): number {
  const chars = texts.reduce((sum, text) => sum + text.length, 0);
  return Math.ceil(chars / CHARS_PER_TOKEN);
}
