import type { LanguageModelV3 } from '@ai-sdk/provider';
import { MAX_LISTED_MODELS, ModelChoice, type ProviderFindings } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import { diagnose } from '../errors/diagnose.js';
import { toAgentError } from '../errors/to-agent-error.js';
import type { ProviderConnection, RemoteProvider } from '../providers/connection.js';
import { isModelListed, listModels } from './list-models.js';

const CHECK_TIMEOUT_MS = 4000;
/** The lowest limit that OpenAI accepts. */
const MIN_OUTPUT_TOKENS = 16;
/** Bedrock and OpenAI refuse an unknown model with the same status as an empty prompt, so only the wording differs. */
const NO_SUCH_MODEL = /model identifier is invalid|on-demand throughput isn.t supported|model .* does not exist/i;

export interface CheckTarget {
  provider: RemoteProvider;
  connection: ProviderConnection;
  /** Undefined while no model is chosen. */
  model: LanguageModelV3 | undefined;
  redact: (text: string) => string;
}

/**
 * Finds out whether a model provider answers and accepts its key, for `wakeline settings validate`. A failure is
 * returned as the findings' `problem`. The model is sent nothing to answer, because even a viewer may request a check.
 */
export function checkProvider(
  target: CheckTarget,
  stopSignal: AbortSignal,
  timeoutMs = CHECK_TIMEOUT_MS,
): Promise<ProviderFindings> {
  return withDeadline(timeoutMs, [stopSignal], async (signal) => {
    try {
      return await abortable(probeProvider(target, signal), signal);
    } catch (error) {
      if (signal.aborted) {
        return { problem: `The provider ${target.provider} did not answer in ${timeoutMs / 1000} s.` };
      }

      const { message } = toAgentError(error, { chosen: target, prompt: [], tries: 1, hasDeliveredText: false });
      const mayBeWrongPath = target.provider === 'openai-compatible' && diagnose(error).status === 404;
      return { problem: mayBeWrongPath ? `${message} (Such a server's address usually ends in /v1.)` : message };
    }
  });
}

/** Requests the provider's list of models, or sends an empty prompt if the provider gives no list. */
async function probeProvider(
  { provider, connection, model }: CheckTarget,
  signal: AbortSignal,
): Promise<ProviderFindings> {
  const listedIds = await listModels(provider, connection, signal);
  if (!listedIds) {
    if (model) await sendEmptyPrompt(model, signal);
    return {};
  }

  const validIds = listedIds.filter((id) => ModelChoice.safeParse({ model: id }).success);
  const models = validIds.slice(0, MAX_LISTED_MODELS);
  if (!model || isModelListed(model.modelId, listedIds)) return { models };

  // An unlisted model is only a warning: llama.cpp answers to any name, and a gateway may have aliases.
  return { models, warning: `The provider ${provider} answers, but does not list the model ${model.modelId}.` };
}

/**
 * Throws unless the provider answers or refuses the request as invalid. Such a refusal shows that the address is right
 * and that the key was accepted.
 */
async function sendEmptyPrompt(model: LanguageModelV3, abortSignal: AbortSignal): Promise<void> {
  try {
    const { stream } = await model.doStream({ prompt: [], maxOutputTokens: MIN_OUTPUT_TOKENS, abortSignal });
    for await (const part of stream) {
      if (part.type === 'error') throw part.error;
      // A finish part with no `raw` reason was made up by the library, and did not come from the provider.
      if (part.type === 'finish' && part.finishReason.raw !== undefined) return;
    }
    throw new Error("The server at its address does not speak the provider's API");
  } catch (error) {
    const { problem, status, providerMessage } = diagnose(error);
    const isRefusedAsInvalid = problem === 'refused' && (status === 400 || status === 422);
    if (!isRefusedAsInvalid || NO_SUCH_MODEL.test(providerMessage)) throw error;
  }
}
