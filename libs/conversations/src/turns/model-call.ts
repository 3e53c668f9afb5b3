import type { JSONSchema7, LanguageModelV3FunctionTool, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { SpanKind, SpanStatusCode, trace, type Span } from '@opentelemetry/api';
import { toValidName, estimateTokens, LIMITS } from '@wakeline/domain';
import type { TurnGrant, Message, ModelTuning } from '@wakeline/domain';
import {
  ContextTooLongError,
  genAiAttributesOf,
  generateToSchema,
  outputLimitOf,
  ReasoningRefusedError,
  writeProviderData,
  type CallOpener,
  type ChosenModel,
  type GenerationResult,
} from '@wakeline/models';
import { AgentError } from '@wakeline/worker';
import { buildPrompt, type BuiltPrompt } from '../prompts/build-prompt.js';
import type { Tool } from '../tools/tool.js';
import type { DraftWriter } from './draft-writer.js';
import { ReplyLimiter } from './reply-limiter.js';
import { assertFewTruncatedCalls, toReportedCalls } from './requested-calls.js';
import type { TurnReport } from './turn-report.js';

export interface ModelCallInput {
  conversationId: string;
  /** What the claim gave the worker, including the turn and what is left of the token budget. */
  grant: TurnGrant;
  history: readonly Message[];
  chosen: ChosenModel;
  opener: CallOpener;
  /** The system instruction of the conversation's persona. */
  persona: string | undefined;
  /** The tools that the conversation's permissions allow. */
  offeredTools: readonly Tool[];
  /** Lists every tool of the agent, since a model may call a tool that it was not offered. */
  listAllTools: () => readonly Tool[];
  tuning: ModelTuning & { contextTokens: number };
}

/**
 * Gets a model's next reply in a conversation's turn. It builds the prompt, streams the reply's text into the draft,
 * and fills in the report as far as it gets, so that even a reply that breaks off is counted against the budget.
 */
export class ModelCall {
  private readonly toolDefinitions: LanguageModelV3FunctionTool[] | undefined;
  private readonly toolDefinitionTokens: number;
  private readonly budgetTokens: number;
  private readonly limiter: ReplyLimiter;
  private shouldSendReasoning = true;

  constructor(
    private readonly input: ModelCallInput,
    private readonly draft: DraftWriter,
    private readonly report: TurnReport,
  ) {
    this.toolDefinitions = input.offeredTools.length > 0 ? input.offeredTools.map(definitionOf) : undefined;
    this.toolDefinitionTokens = this.toolDefinitions ? estimateTokens(JSON.stringify(this.toolDefinitions)) : 0;
    this.budgetTokens = input.grant.tokensLeft ?? Infinity;
    this.limiter = new ReplyLimiter(draft, this.budgetTokens);
  }

  /** Calls the model, in an OpenTelemetry span. */
  run(signal: AbortSignal): Promise<void> {
    const { conversationId, chosen, tuning } = this.input;
    const attributes = {
      ...genAiAttributesOf('chat', chosen),
      'gen_ai.request.temperature': tuning.temperature,
      'gen_ai.request.max_tokens': tuning.maxOutputTokens,
      'gen_ai.conversation.id': conversationId,
    };
    const spanOptions = { kind: SpanKind.CLIENT, attributes };
    const tracer = trace.getTracer('wakeline');
    return tracer.startActiveSpan(`chat ${chosen.modelId}`, spanOptions, (span) => this.runInSpan(span, signal));
  }

  private async runInSpan(span: Span, signal: AbortSignal): Promise<void> {
    const { report } = this;
    try {
      await this.generateWithFallbacks(signal);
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
  }

  /**
   * If the provider refuses the model's earlier reasoning, the prompt is sent again without any reasoning. If the
   * provider finds the prompt too long, the prompt is halved, for as long as it can get shorter.
   */
  private async generateWithFallbacks(signal: AbortSignal): Promise<void> {
    const { draft, report } = this;
    const { chosen, history, grant, tuning } = this.input;
    const schema = replySchemaOf(history, grant.turn);
    const modelFields = { provider: chosen.provider, model: toValidName(chosen.modelId) };
    Object.assign(report, modelFields);
    let { contextTokens } = tuning;

    for (;;) {
      const { prompt, trimmed, tokens: promptTokens } = this.buildPromptWithin(contextTokens);
      report.trimmed = trimmed || undefined;
      draft.beginModelCall({ ...modelFields, inputTokens: promptTokens, trimmed: report.trimmed });

      try {
        const result = await this.generate(prompt, schema, signal);
        this.recordResult(result, promptTokens);
        return;
      } catch (error) {
        // A reply that broke off has no count from its provider, so the tokens that it streamed are estimated.
        if (this.limiter.hasReceivedOutput && report.outputTokens === undefined) this.recordUsage({}, promptTokens);

        if (error instanceof ReasoningRefusedError && this.shouldSendReasoning) {
          this.shouldSendReasoning = false;
          continue;
        }

        if (!(error instanceof ContextTooLongError) || draft.text) throw error;
        contextTokens = promptTokens / 2;
        const isShorter = this.buildPromptWithin(contextTokens).tokens < promptTokens;
        if (!isShorter) throw error;
      }
    }
  }

  /** Both `contextTokens` and the result's `tokens` include the definitions of the tools. */
  private buildPromptWithin(contextTokens: number): BuiltPrompt {
    const { history, grant, persona, chosen } = this.input;
    // With no target model, a prompt has only the text and the calls of earlier replies.
    const targetModel = this.shouldSendReasoning ? chosen : undefined;
    const built = buildPrompt(history, grant.turn, contextTokens - this.toolDefinitionTokens, { persona, targetModel });
    return { ...built, tokens: built.tokens + this.toolDefinitionTokens };
  }

  private generate(
    prompt: LanguageModelV3Prompt,
    schema: JSONSchema7 | undefined,
    signal: AbortSignal,
  ): Promise<GenerationResult> {
    const { chosen, opener, tuning } = this.input;
    const request = {
      prompt,
      tools: this.toolDefinitions,
      temperature: tuning.temperature,
      maxOutputTokens: outputLimitOf(this.budgetTokens, tuning.maxOutputTokens),
      reasoningEffort: tuning.reasoningEffort,
      shouldCachePrompt: true,
      signal,
      opener,
      onText: this.limiter.onText,
      onReasoning: this.limiter.onReasoning,
    };
    return generateToSchema(chosen, request, schema);
  }

  /** The usage is recorded before the tool calls are checked, because a failed check must not make the reply free. */
  private recordResult(result: GenerationResult, promptTokens: number): void {
    const { draft, report } = this;
    const { chosen, history, grant, listAllTools } = this.input;
    report.finishReason = result.finishReason.slice(0, LIMITS.nameChars).trim() || undefined;
    report.warning = result.warning;
    this.recordUsage(result, promptTokens);

    assertFewTruncatedCalls(result.calls ?? [], history, grant.turn);
    report.calls = result.calls && toReportedCalls(result.calls, listAllTools());
    if (draft.text || report.calls) report.providerData = writeProviderData(chosen, result.parts);
  }

  /** Records the provider's counts of tokens, and an estimate for each count that the provider did not give. */
  private recordUsage({ inputTokens, outputTokens }: Partial<GenerationResult>, promptTokens: number): void {
    const isEstimated = inputTokens === undefined || outputTokens === undefined;
    this.report.inputTokens = inputTokens ?? promptTokens;
    this.report.outputTokens = outputTokens ?? this.limiter.estimateOutputTokens();
    this.report.estimated = isEstimated || undefined;
  }
}

function definitionOf({ name, description, parameters }: Tool): LanguageModelV3FunctionTool {
  return { type: 'function', name, description, inputSchema: parameters };
}

/** The JSON schema that the turn's message asks the reply to follow, if there is one. */
function replySchemaOf(history: readonly Message[], turn: number): JSONSchema7 | undefined {
  const replySchema = history.find(({ index }) => index === turn)?.replySchema;
  return replySchema === undefined ? undefined : (JSON.parse(replySchema) as JSONSchema7);
}
