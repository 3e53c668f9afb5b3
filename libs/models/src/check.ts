import type { LanguageModelV3 } from '@ai-sdk/provider';
import { MAX_LISTED_MODELS, ModelChoice, type Findings } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import type { Connection, RemoteProvider } from './clients.js';
import { diagnose } from './diagnosis.js';
import { failureOf } from './failures.js';
import { isListed, listModels } from './model-list.js';

const CHECK_TIMEOUT_MS = 4000;
/** The least that OpenAI takes. */
const FEWEST_TOKENS = 16;
/** Bedrock and OpenAI refuse a model that they don't have with the same status as an empty prompt. */
const NO_SUCH_MODEL = /model identifier is invalid|on-demand throughput isn.t supported|model .* does not exist/i;

export interface CheckTarget {
  provider: RemoteProvider;
  connection: Connection;
  /** Nothing while no model is chosen. */
  model: LanguageModelV3 | undefined;
  redact: (text: string) => string;
}

/** Finds out whether a provider answers and takes its key. No prompt is sent, since even a viewer may ask for this. */
export function checkProvider(target: CheckTarget, stop: AbortSignal, timeoutMs = CHECK_TIMEOUT_MS): Promise<Findings> {
  return withDeadline(timeoutMs, [stop], async (signal) => {
    try {
      return await abortable(ask(target, signal), signal);
    } catch (error) {
      if (signal.aborted)
        return { problem: `The provider ${target.provider} did not answer in ${timeoutMs / 1000} s.` };
      const { message } = failureOf(error, { chosen: target, prompt: [], tries: 1, spoke: false });
      const mayBeWrongPath = target.provider === 'openai-compatible' && diagnose(error).status === 404;
      return { problem: mayBeWrongPath ? `${message} (Such a server's address usually ends in /v1.)` : message };
    }
  });
}

async function ask({ provider, connection, model }: CheckTarget, signal: AbortSignal): Promise<Findings> {
  const listed = await listModels(provider, connection, signal);
  if (!listed) {
    if (model) await sendEmptyPrompt(model, signal);
    return {};
  }
  const models = listed.filter((id) => ModelChoice.safeParse({ model: id }).success).slice(0, MAX_LISTED_MODELS);
  if (!model || isListed(model.modelId, listed)) return { models };
  // This is no failure: llama.cpp answers to any name, and a gateway may have aliases.
  return { models, warning: `The provider ${provider} answers, but does not list the model ${model.modelId}.` };
}

/** A provider that calls the request invalid has been reached at the right address, and has taken the key. */
async function sendEmptyPrompt(model: LanguageModelV3, abortSignal: AbortSignal): Promise<void> {
  try {
    const { stream } = await model.doStream({ prompt: [], maxOutputTokens: FEWEST_TOKENS, abortSignal });
    for await (const part of stream) {
      if (part.type === 'error') throw part.error;
      if (part.type === 'finish' && part.finishReason.raw !== undefined) return;
    }
    throw new Error('What is at its address does not speak its API');
  } catch (error) {
    const { trouble, status, said } = diagnose(error);
    const isInvalid = trouble === 'refused' && (status === 400 || status === 422);
    if (!isInvalid || NO_SUCH_MODEL.test(said)) throw error;
  }
}
