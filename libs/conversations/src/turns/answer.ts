import type { JSONSchema7 } from '@ai-sdk/provider';
import { SpanKind, SpanStatusCode, trace, type Span } from '@opentelemetry/api';
import { asName, CONVERSATION_LIMITS, cutText, estimateTokens, LIMITS } from '@wakeline/domain';
import type { Grant, Message, Tuning } from '@wakeline/domain';
import {
  ContextTooLong,
  genAiAttributes,
  generateToSchema,
  outputLimit,
  ReasoningRefused,
  writeProviderData,
  type Author,
  type Chosen,
} from '@wakeline/models';
import { AgentError } from '@wakeline/worker';
import { promptFor, type Prompt } from '../agents/prompt.js';
import type { Tool } from '../tools/tool.js';
import { callsFor, checkCutCalls } from './calls.js';
import type { DraftWriter } from './draft-writer.js';
import type { Report } from './report.js';

export interface Question {
  conversation: string;
  grant: Grant;
  history: readonly Message[];
  chosen: Chosen;
  /** A system instruction for every turn. */
  persona: string | undefined;
  tools: { offered: readonly Tool[]; known: () => readonly Tool[] };
  tuning: Tuning & { contextTokens: number };
}

/** Calls the model, in a span with the GenAI attributes, and fills in the report as far as it gets. */
export function answer(question: Question, draft: DraftWriter, report: Report, signal: AbortSignal): Promise<void> {
  const { conversation, chosen, tuning } = question;
  const attributes = {
    ...genAiAttributes('chat', chosen),
    'gen_ai.request.temperature': tuning.temperature,
    'gen_ai.request.max_tokens': tuning.maxOutputTokens,
    'gen_ai.conversation.id': conversation,
  };
  const work = async (span: Span): Promise<void> => {
    try {
      await call(question, draft, report, signal);
    } catch (error) {
      span.setAttribute('error.type', error instanceof AgentError ? error.reason : 'aborted');
      if (error instanceof AgentError) span.setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      span.setAttributes({
        'gen_ai.usage.input_tokens': report.inputTokens,
        'gen_ai.usage.output_tokens': report.outputTokens,
        'gen_ai.response.finish_reasons': report.finishReason && [report.finishReason],
      });
      span.end();
    }
  };
  return trace
    .getTracer('wakeline')
    .startActiveSpan(`chat ${chosen.modelId}`, { kind: SpanKind.CLIENT, attributes }, work);
}

async function call(question: Question, draft: DraftWriter, report: Report, signal: AbortSignal): Promise<void> {
  const { grant, history, chosen, tuning, persona } = question;
  const offered = question.tools.offered.map(
    ({ name, description, parameters }) => ({ type: 'function', name, description, inputSchema: parameters }) as const,
  );
  const tools = offered.length > 0 ? offered : undefined;
  const toolTokens = tools ? estimateTokens(JSON.stringify(tools)) : 0;
  const { tokensLeft = Infinity } = grant;
  const { temperature, reasoningEffort, maxOutputTokens: asked } = tuning;
  const maxOutputTokens = outputLimit(tokensLeft, asked);
  const { replySchema } = history.find(({ index }) => index === grant.turn) ?? {};
  const schema = replySchema === undefined ? undefined : (JSON.parse(replySchema) as JSONSchema7);
  const used = { provider: chosen.provider, model: asName(chosen.modelId) };
  Object.assign(report, used);
  let streamedTokens = 0;
  let reasoningTokens = 0;
  function spend(tokens: number): void {
    streamedTokens += tokens;
    // A model may ignore its limit. The estimate errs on the high side, so a reply is stopped only at twice the budget.
    if (streamedTokens > 2 * tokensLeft)
      throw new AgentError('MESSAGE_PROCESSING_FAILED', 'The reply was stopped, since it used up the token budget');
  }
  function onReasoning(delta: string): void {
    reasoningTokens += estimateTokens(delta);
    spend(estimateTokens(delta));
  }
  function onText(delta: string): void {
    const room = CONVERSATION_LIMITS.replyChars - draft.text.length;
    draft.add(cutText(delta, 0, room));
    spend(estimateTokens(delta));
    if (delta.length > room)
      throw new AgentError(
        'MESSAGE_PROCESSING_FAILED',
        `The reply was stopped at ${CONVERSATION_LIMITS.replyChars} characters`,
      );
  }

  // With no reader, a prompt has only the text and the calls of earlier replies, as it has for another model.
  let reader: Author | undefined = chosen;
  const promptWithin = (contextTokens: number): Prompt =>
    promptFor(history, grant.turn, contextTokens - toolTokens, { persona, reader });
  const request = { tools, temperature, maxOutputTokens, reasoningEffort, cachesPrompt: true };

  for (let { contextTokens } = tuning; ;) {
    const { prompt, trimmed, ...size } = promptWithin(contextTokens);
    const tokens = size.tokens + toolTokens;
    report.trimmed = trimmed || undefined;
    draft.begin({ ...used, inputTokens: tokens, trimmed: report.trimmed });
    const count = (given: { inputTokens?: number | undefined; outputTokens?: number | undefined }): void => {
      const { inputTokens: input, outputTokens: output } = given;
      report.inputTokens = input ?? tokens;
      report.outputTokens = output ?? estimateTokens(draft.text) + reasoningTokens;
      report.estimated = input === undefined || output === undefined || undefined;
    };
    try {
      const generation = { ...request, prompt, signal, onText, onReasoning };
      const generated = await generateToSchema(chosen, generation, schema);
      report.finishReason = generated.finishReason.slice(0, LIMITS.nameChars).trim() || undefined;
      report.warning = generated.warning;
      count(generated);
      checkCutCalls(generated.calls ?? [], history, grant.turn);
      report.calls = generated.calls && callsFor(generated.calls, question.tools.known());
      if (draft.text || report.calls) report.providerData = writeProviderData(chosen, generated.parts);
      return;
    } catch (error) {
      // A reply that broke off has no count from its provider, so the tokens that it streamed are estimated.
      if (streamedTokens > 0 && report.outputTokens === undefined) count({});
      if (error instanceof ReasoningRefused && reader) {
        reader = undefined;
        continue;
      }
      if (!(error instanceof ContextTooLong) || draft.text) throw error;
      contextTokens = tokens / 2;
      if (promptWithin(contextTokens).tokens >= size.tokens) throw error;
    }
  }
}
