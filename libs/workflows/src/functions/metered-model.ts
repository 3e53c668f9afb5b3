// Puts one call of a workflow's AI SDK model through the ledger.
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import type { LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import { estimateTokens, messageOf } from '@wakeline/domain';
import { demandOf, diagnose, lowerOutputLimit, openCall, reportOfFailure, reportOfReply } from '@wakeline/models';
import type { CallOpener } from '@wakeline/models';
import { replyCutOffError } from '../engine/budget.js';
import { PermanentError } from '../engine/run-failure.js';

/** A model, with its provider and its server's address if the worker knows them. Its price may depend on both. */
export interface LocatedModel {
  model: LanguageModelV3;
  provider?: string;
  url?: string | undefined;
}

export interface ModelReply {
  usage: LanguageModelV3Usage | undefined;
  finishReason?: LanguageModelV3GenerateResult['finishReason'];
  /** A whole reply has `content`, and a stream has `parts`. */
  content?: LanguageModelV3GenerateResult['content'];
  parts?: LanguageModelV3StreamPart[];
}

/** A stream tells `onDelta` of each piece that the model has written. */
export type CallModel<Reply> = (
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  onDelta: (delta: string) => void,
) => Promise<Reply>;

export async function callThroughLedger<Reply extends ModelReply>(
  opener: CallOpener,
  { model, provider, url }: LocatedModel,
  options: LanguageModelV3CallOptions & { abortSignal: AbortSignal },
  callModel: CallModel<Reply>,
  countTokens: (tokens: number) => void,
): Promise<Reply> {
  // The AI SDK names a provider with its API, as in `openai.responses`.
  const names = { provider: provider ?? model.provider.split('.')[0] ?? '', model: model.modelId, url };
  const thinkingTokens = addedThinkingTokensOf(options);
  const demand = demandOf(names, options);
  demand.minOutputLimit += thinkingTokens;
  demand.outputLimit &&= demand.outputLimit + thinkingTokens;
  const call = await openCall(opener, { ...names, operation: 'chat', demand }, options.abortSignal);

  let { limitedBy } = call;
  let streamedTokens = 0;
  const onDelta = (delta: string): void => {
    streamedTokens += estimateTokens(delta);
  };

  /** A cap doesn't know how much the model can write. So the cap's limit is lowered until the provider takes it. */
  async function callWithin(maxOutputTokens: number | undefined): Promise<Reply> {
    try {
      return await callModel(model, { ...options, maxOutputTokens }, onDelta);
    } catch (error) {
      const mayLower = options.maxOutputTokens === undefined && streamedTokens === 0;
      const lowerLimit = mayLower ? lowerOutputLimit(maxOutputTokens, diagnose(error)) : undefined;
      if (lowerLimit === undefined) throw error;
      limitedBy = undefined;
      return callWithin(lowerLimit);
    }
  }

  const limit = call.maxOutputTokens ? call.maxOutputTokens - thinkingTokens : options.maxOutputTokens;
  const reply = await callWithin(limit).catch((error: unknown) => {
    void call.close(reportOfFailure(demand, error, streamedTokens));
    return rethrowModelError(error);
  });

  const estimatedOutputTokens = estimateTokens(JSON.stringify(reply));
  const report = reportOfReply(demand, { usage: reply.usage, toolNames: toolNamesOf(reply), estimatedOutputTokens });
  void call.close(report);
  countTokens(report.usage.inputTokens + report.usage.outputTokens);

  const isCutOff = reply.finishReason?.unified === 'length';
  if (isCutOff && limitedBy) throw replyCutOffError(call.maxOutputTokens ?? 0, limitedBy);
  return reply;
}

/** The AI SDK adds Claude's budget for thinking to the limit that it is given. */
function addedThinkingTokensOf({ providerOptions: { anthropic, bedrock } = {} }: LanguageModelV3CallOptions): number {
  const thinking = (anthropic?.thinking ?? bedrock?.reasoningConfig) as { budgetTokens?: number } | undefined;
  return thinking?.budgetTokens ?? 0;
}

function toolNamesOf({ content, parts }: ModelReply): string[] {
  return (content ?? parts ?? []).flatMap((part) => (part.type === 'tool-call' ? part.toolName : []));
}

function rethrowModelError(error: unknown): never {
  const isPermanent = (error as { isRetryable?: boolean } | undefined)?.isRetryable === false;
  throw isPermanent ? new PermanentError(messageOf(error)) : error;
}
