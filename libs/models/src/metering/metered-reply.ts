import { estimateTokens } from '@wakeline/domain';
import type { GenerationRequest, GenerationResult } from '../inference/generation.js';
import { requestReply } from '../inference/request-reply.js';
import type { ChosenModel } from '../selection/chosen-model.js';
import type { OpenCall } from './meter.js';
import { demandOf, openCall, reportOfFailure, reportOfReply } from './metered-call.js';

/** One try of `generate`, whose cost is reserved. `maxOutputTokens` is the limit that the try is sent with. */
export interface MeteredReply extends Pick<OpenCall, 'maxOutputTokens'> {
  /** Makes the request, and reports it to the ledger however it ends. Call it exactly once. */
  request(silenceMs: number): Promise<GenerationResult>;
}

/** Reserves the cost of one request. With no `request.opener`, nothing is reserved or reported. */
export async function reserveReply(chosen: ChosenModel, request: GenerationRequest): Promise<MeteredReply> {
  const { opener, signal } = request;
  if (!opener) {
    return {
      maxOutputTokens: request.maxOutputTokens,
      request: (silenceMs) => requestReply(chosen, request, silenceMs),
    };
  }

  const names = { provider: chosen.provider, model: chosen.modelId, url: chosen.url };
  const demand = demandOf(names, request);
  const call = await openCall(opener, { ...names, operation: 'chat', demand }, signal);
  const maxOutputTokens = call.maxOutputTokens ?? request.maxOutputTokens;

  let streamedTokens = 0;
  const onText = (delta: string): void => {
    streamedTokens += estimateTokens(delta);
    request.onText(delta);
  };
  const onReasoning = (delta: string): void => {
    streamedTokens += estimateTokens(delta);
    request.onReasoning?.(delta);
  };

  async function requestAndReport(silenceMs: number): Promise<GenerationResult> {
    try {
      const result = await requestReply(chosen, { ...request, maxOutputTokens, onText, onReasoning }, silenceMs);
      const toolNames = result.calls?.map(({ toolName }) => toolName) ?? [];
      void call.close(reportOfReply(demand, { usage: result.usage, toolNames, estimatedOutputTokens: streamedTokens }));
      return result;
    } catch (error) {
      const report = reportOfFailure(demand, error, streamedTokens);
      void call.close(signal.aborted ? { ...report, outcome: 'abandoned' } : report);
      throw error;
    }
  }
  request.onCapLimit?.(call.limitedBy ? { tokens: call.maxOutputTokens ?? 0, cap: call.limitedBy } : undefined);
  return { maxOutputTokens, request: requestAndReport };
}
