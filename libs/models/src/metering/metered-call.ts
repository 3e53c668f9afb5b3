// Puts a call of an AI SDK model through the ledger. A worker makes all its model calls this way.
import type { LanguageModelV3CallOptions, LanguageModelV3Usage } from '@ai-sdk/provider';
import { CAP_REFUSAL_REASONS, estimateTokens, MAX_CALL_TOKENS, MAX_RECORDED_TOOLS } from '@wakeline/domain';
import { toValidName, WakelineError } from '@wakeline/domain';
import type { CloseCallInput, Demand, Usage } from '@wakeline/domain';
import { AgentError } from '@wakeline/worker';
import { causeChainOf } from '../errors/library-error.js';
import { diagnose } from '../errors/diagnose.js';
import { BadReplyError } from '../errors/stream-errors.js';
import { textOfMessage } from '../requests/message-text.js';
import { validTokenCountOf } from '../replies/token-count.js';
import { inputDemandOf } from './input-bound.js';
import type { CallOpener, CallRequest, OpenCall } from './meter.js';

/** OpenAI refuses a lower limit. */
const MIN_OPENAI_OUTPUT_LIMIT = 16;
/** With one of these codes, no connection was made, so the provider can't have had the request. */
const NOT_CONNECTED_CODE =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|^ERR_(SSL|TLS)/;
/** The AI SDK throws these errors before it sends a request. */
const NOT_SENT_ERROR = /^AI_(LoadAPIKey|LoadSetting|UnsupportedFunctionality|InvalidPrompt|InvalidArgument)Error$/;

/** A cap has refused a call. Another try would be refused too. */
export class BudgetRefusedError extends AgentError {
  constructor(message: string) {
    super('MESSAGE_PROCESSING_FAILED', message);
  }
}

/** Like `opener`, but throws a refusal by a cap as a `BudgetRefusedError`. */
export async function openCall(opener: CallOpener, request: CallRequest, signal: AbortSignal): Promise<OpenCall> {
  try {
    return await opener(request, signal);
  } catch (error) {
    signal.throwIfAborted();
    const isRefusedByCap = error instanceof WakelineError && CAP_REFUSAL_REASONS.includes(error.reason ?? '');
    throw isRefusedByCap ? new BudgetRefusedError(error.message) : error;
  }
}

export function demandOf(
  { provider, model }: Pick<CallRequest, 'provider' | 'model'>,
  { prompt, tools = [], responseFormat, maxOutputTokens }: LanguageModelV3CallOptions,
): Demand {
  const mediaTypes: string[] = [];
  const json = JSON.stringify([prompt, tools, responseFormat], (_key, part: { mediaType?: unknown } | null) => {
    if (typeof part?.mediaType !== 'string') return part;
    mediaTypes.push(part.mediaType);
    return part.mediaType;
  });
  const imageCount = mediaTypes.filter((type) => type.startsWith('image/')).length;
  const textTokens = estimateTokens(prompt.map(textOfMessage).join(''));
  const hostedTool = tools.find(({ type }) => type === 'provider');

  const outputLimit = maxOutputTokens && Math.min(maxOutputTokens, MAX_CALL_TOKENS);
  return {
    ...inputDemandOf(model, { textBytes: Buffer.byteLength(json), textTokens, imageCount, hasTools: tools.length > 0 }),
    hiddenInput: imageCount < mediaTypes.length ? 'a file' : undefined,
    unbounded: hostedTool && toValidName(`the provider's tool ${hostedTool.name}`),
    outputLimit,
    minOutputLimit: provider === 'openai' ? Math.min(MIN_OPENAI_OUTPUT_LIMIT, outputLimit ?? Infinity) : 1,
    replies: 1,
  };
}

/** The report of a call whose reply has ended. `estimatedOutputTokens` is used only if the provider gave no count. */
export function reportOfReply(
  demand: Demand,
  reply: { usage: LanguageModelV3Usage | undefined; toolNames: string[]; estimatedOutputTokens: number },
): CloseCallInput & { usage: Usage } {
  const { inputTokens: input, outputTokens: output } = reply.usage ?? {};
  const inputTokens = countOf(input?.total);
  const outputTokens = countOf(output?.total);
  const usage = {
    inputTokens: inputTokens ?? demand.estimatedInputTokens,
    cachedTokens: countOf(input?.cacheRead) || undefined,
    cacheWriteTokens: countOf(input?.cacheWrite) || undefined,
    outputTokens: outputTokens ?? reply.estimatedOutputTokens,
    reasoningTokens: countOf(output?.reasoning) || undefined,
  };
  const estimated = inputTokens === undefined || outputTokens === undefined ? true : undefined;
  return { outcome: 'succeeded', usage, estimated, tools: recordedToolsOf(reply.toolNames) };
}

/** The report of a call that has thrown. It is free only if the provider is known to have done no work. */
export function reportOfFailure(demand: Demand, error: unknown, streamedTokens: number): CloseCallInput {
  if (error instanceof BadReplyError && error.usage) {
    const reply = { usage: error.usage, toolNames: [], estimatedOutputTokens: streamedTokens };
    return { ...reportOfReply(demand, reply), outcome: 'failed' };
  }

  const { status, problem } = diagnose(error);
  const isLibraryRefusal = error instanceof Error && NOT_SENT_ERROR.test(error.name);
  const wasNotSent = isLibraryRefusal || problem === 'no-aws-credentials' || hasNotConnected(error);
  if ((wasNotSent || status !== undefined) && streamedTokens === 0) return { outcome: 'failed', status };
  const usage = { inputTokens: demand.estimatedInputTokens, outputTokens: streamedTokens };
  return { outcome: 'failed', usage, estimated: true };
}

export function hasNotConnected(error: unknown): boolean {
  return causeChainOf(error).some(({ code }) => NOT_CONNECTED_CODE.test(String(code)));
}

export function recordedToolsOf(toolNames: readonly string[]): string[] | undefined {
  return toolNames.length > 0 ? toolNames.slice(0, MAX_RECORDED_TOOLS).map(toValidName) : undefined;
}

/** A count of tokens that a provider has given, if the ledger can take it. */
export function countOf(value: unknown): number | undefined {
  const count = typeof value === 'number' ? validTokenCountOf(value) : undefined;
  return count === undefined ? undefined : Math.min(count, MAX_CALL_TOKENS);
}
