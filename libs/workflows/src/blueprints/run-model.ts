import type { JSONSchema7, LanguageModelV3Prompt } from '@ai-sdk/provider';
import { SpanKind, trace } from '@opentelemetry/api';
import {
  toValidName,
  sliceText,
  estimateTokens,
  extractJsonFromReply,
  LIMITS,
  messageOf,
  shorten,
  validate,
  MAX_STEP_VALUE_BYTES,
  whyCut,
} from '@wakeline/domain';
import type { ModelCallReport, FailureDetails, WithBlobsInlined, SettingsSummary } from '@wakeline/domain';
import {
  validTokenCountOf,
  embed,
  genAiAttributesOf,
  generateToSchema,
  BudgetRefusedError,
  type CallOpener,
  type ChosenModel,
  type Embedder,
  type ModelSelector,
} from '@wakeline/models';
import { withDeadline } from '@wakeline/sdk';
import { elapsedMs, type Secrets } from '@wakeline/worker';
import { z } from 'zod';
import { formatMiB } from '../format-mib.js';
import { RunFailure } from '../engine/run-failure.js';
import { budgetSpentError, remainingTimeMs, replyCutOffError } from '../engine/budget.js';
import { toFailure } from '../engine/failures.js';
import type { RunJournal } from '../engine/run-journal.js';
import type { RealAndRecorded } from './scopes.js';

const MAX_JSON_ATTEMPTS = 3;
const MAX_PROBLEM_CHARS = 1000;
const MAX_EMBEDDED_CHARS = 6000;
/**
 * The estimate of a reply's tokens errs on the high side. So a reply is interrupted only when the estimate passes this
 * multiple of the limit that a cap has set.
 */
const TOKEN_ESTIMATE_TOLERANCE = 2;
/** `setTimeout` fires at once for this delay or any longer delay. */
const TIMER_OVERFLOW_MS = 2 ** 31;

export interface Prompt {
  system?: string | undefined;
  prompt: string;
}

/**
 * `key` identifies the call within its run. It must be the same when another worker makes the call after a takeover.
 */
type ModelCallIdentity = Pick<ModelCallReport, 'key' | 'purpose' | 'step'>;

/** The model gets the `real` prompt. The run's history stores the `recorded` prompt, which has no texts of memories. */
export interface ModelRequest extends ModelCallIdentity, RealAndRecorded<Prompt> {
  /** Asks for a reply in JSON of this shape. */
  schema?: JSONSchema7 | undefined;
}

/** What a call has cost and returned. The call fills this in as it proceeds, so that a failed call is counted too. */
type ModelCallResult = Pick<
  WithBlobsInlined<ModelCallReport>,
  'inputTokens' | 'outputTokens' | 'estimated' | 'response'
>;

interface Generation {
  model: ChosenModel;
  prompt: Prompt;
  schema: JSONSchema7 | undefined;
  /** An estimate. */
  promptTokens: number;
  signal: AbortSignal;
}

/**
 * Calls models for one run, with the settings of the worker's pool. It puts each call through the ledger, and records
 * it in the run's history. A call whose response is already in the history is not made again, so a takeover costs no
 * tokens.
 */
export class RunModel {
  constructor(
    private readonly journal: RunJournal,
    /** By the call's key, the responses that the run's history has. */
    private readonly responses: ReadonlyMap<string, string>,
    private readonly models: ModelSelector,
    private readonly settings: SettingsSummary,
    private readonly secrets: Secrets,
    private readonly opener: CallOpener,
  ) {}

  get hasEmbeddingModel(): boolean {
    return this.models.hasEmbeddingModel(this.settings);
  }

  /** Returns the model that the pool's settings name. It rejects if this worker can't use that model. */
  choose(): Promise<ChosenModel> {
    const { provider, model, region } = this.settings;
    return this.models.choose({ provider, model, region });
  }

  /** Returns the model's reply to a prompt, with any secrets redacted. */
  async ask({ real, recorded, schema, ...call }: ModelRequest, signal: AbortSignal): Promise<string> {
    const earlierResponse = this.responses.get(call.key);
    if (earlierResponse !== undefined) return earlierResponse;

    const promptTokens = estimateTokens(real.prompt) + estimateTokens(real.system ?? '');
    if (real.prompt.length + (real.system?.length ?? 0) > MAX_STEP_VALUE_BYTES) {
      throw new RunFailure('bad_input', `The prompt is over ${formatMiB(MAX_STEP_VALUE_BYTES)}`);
    }

    const model = await this.choose();
    await this.journal.confirmLease(signal);

    const redactedPrompt = {
      system: recorded.system && this.secrets.redact(recorded.system),
      prompt: this.secrets.redact(recorded.prompt),
    };
    const generation = { model, prompt: real, schema, promptTokens, signal };
    const { response = '' } = await this.callAndRecord({ ...call, ...redactedPrompt }, model, (result) =>
      this.generate(generation, result),
    );
    return response;
  }

  /**
   * Asks for JSON that fits a schema, to plan a run or to judge it. If a reply doesn't fit, the model is shown what was
   * wrong, and is asked again.
   */
  async askForJson<S extends z.ZodType>(request: Omit<ModelRequest, 'key'>, schema: S): Promise<z.output<S>> {
    const jsonSchema = z.toJSONSchema(schema, { target: 'draft-7' }) as JSONSchema7;
    let correction = '';

    for (let attempt = 1; ; attempt++) {
      const reply = await this.askWithinTimeBudget({
        ...request,
        key: `${request.purpose}:${attempt}`,
        schema: jsonSchema,
        real: appendToPrompt(request.real, correction),
        recorded: appendToPrompt(request.recorded, correction),
      });

      try {
        return validate(schema, extractJsonFromReply(reply), 'reply');
      } catch (error) {
        const problem = shorten(messageOf(error), MAX_PROBLEM_CHARS);
        if (attempt === MAX_JSON_ATTEMPTS) {
          throw new RunFailure(
            'model_failed',
            `The model could not ${request.purpose} in ${attempt} tries: ${problem}`,
          );
        }
        correction = `\n\nYour last reply was:\n${shorten(reply)}\n\nIt can't be used: ${problem}\nReply again, with the JSON alone.`;
      }
    }
  }

  /**
   * Returns a text's embedding, to store or to search memories by meaning. It returns undefined if no embedding model
   * is set. If the model fails, it warns and returns undefined too, because a search by words still finds the memory.
   */
  async embed(
    key: string,
    fullText: string,
    { shouldRecordVector }: { shouldRecordVector: boolean },
  ): Promise<{ model: string; vector: string } | undefined> {
    const { callOptions } = this.journal;
    const text = sliceText(fullText, 0, MAX_EMBEDDED_CHARS);
    try {
      const embedder = await this.models.chooseEmbedder(this.settings);
      if (!embedder) return undefined;
      const model = shorten(`${embedder.provider}:${embedder.modelId}`, LIMITS.nameChars);

      let vector = this.responses.get(key);
      if (vector) return { model, vector };

      await this.callAndRecord({ key, purpose: 'embed' }, embedder, async (result) => {
        const embedding = await embed(embedder, text, callOptions.signal, this.opener);
        const reportedTokens = validTokenCountOf(embedding.tokens);
        vector = embedding.vector;
        result.inputTokens = reportedTokens ?? estimateTokens(text);
        if (reportedTokens === undefined) result.estimated = true;
        if (shouldRecordVector) result.response = vector;
      });
      return vector ? { model, vector } : undefined;
    } catch (error) {
      const { message } = toFailure(error, this.secrets);
      await this.journal.write('warn', { message: shorten(`There is no embedding: ${message}`) });
      return undefined;
    }
  }

  /** A call inside a step is under that step's time limit. This gives a call outside any step the run's time budget. */
  private askWithinTimeBudget(request: ModelRequest): Promise<string> {
    const { journal } = this;
    const remainingMs = remainingTimeMs(journal);
    const timeoutMs = remainingMs < TIMER_OVERFLOW_MS ? Math.max(0, remainingMs) : Infinity;

    return withDeadline(timeoutMs, [journal.callOptions.signal], async (deadline) => {
      // With no time left, `ask` can still return a recorded response, but the aborted signal keeps it from calling.
      const signal = remainingMs > 0 ? deadline : AbortSignal.abort();
      try {
        return await this.ask(request, signal);
      } catch (error) {
        throw signal.aborted ? budgetSpentError(journal.summary, 'timeMs') : error;
      }
    });
  }

  /** Streams one reply into `result`. It throws if the reply is empty, incomplete, too large or over the budget. */
  private async generate(generation: Generation, result: ModelCallResult): Promise<void> {
    const { model, prompt, schema, promptTokens, signal } = generation;
    const { temperature, reasoningEffort, maxOutputTokens } = this.settings;
    let text = '';
    let capLimit: { tokens: number; cap: string } | undefined;
    const onCapLimit = (limit: typeof capLimit): void => {
      capLimit = limit;
    };

    // The provider reports its count of tokens only at the end. Until then, the result has an estimate.
    const countTokens = (delta: string): void => {
      result.inputTokens = promptTokens;
      result.outputTokens += estimateTokens(delta);
      result.estimated = true;
      if (capLimit && result.outputTokens > TOKEN_ESTIMATE_TOLERANCE * capLimit.tokens) {
        throw replyCutOffError(capLimit.tokens, capLimit.cap);
      }
    };
    const onText = (delta: string): void => {
      text += delta;
      countTokens(delta);
      if (text.length > MAX_STEP_VALUE_BYTES) {
        throw new RunFailure('too_large', `The reply is over ${formatMiB(MAX_STEP_VALUE_BYTES)}`);
      }
    };
    const parameters = { prompt: toMessages(prompt), temperature, maxOutputTokens, reasoningEffort, signal };
    const callbacks = { onText, onReasoning: countTokens, onCapLimit, opener: this.opener };
    const generated = await generateToSchema(model, { ...parameters, ...callbacks }, schema);

    const { inputTokens, outputTokens, warning, finishReason } = generated;
    result.inputTokens = inputTokens ?? promptTokens;
    result.outputTokens = outputTokens ?? result.outputTokens;
    result.estimated = inputTokens === undefined || outputTokens === undefined ? true : undefined;
    result.response = this.secrets.redact(text);
    if (warning) await this.journal.write('warn', { message: warning });

    const hasReachedLimit = finishReason === 'length';
    if (hasReachedLimit && capLimit) throw replyCutOffError(capLimit.tokens, capLimit.cap);
    const whyIncomplete = whyCut(finishReason);
    const advice = hasReachedLimit ? ". Raise the pool's maxOutputTokens, or ask for less" : '';
    if (whyIncomplete) throw new RunFailure('model_failed', whyIncomplete + advice, result.response);
    if (!text) throw new RunFailure('model_failed', `The model gave no text (${finishReason})`);
  }

  /** Makes one call in a span of its own, and records the call in the run's history, whether or not it succeeds. */
  private async callAndRecord(
    call: ModelCallIdentity & Partial<Prompt>,
    model: ChosenModel | Embedder,
    makeCall: (result: ModelCallResult) => Promise<void>,
  ): Promise<ModelCallResult> {
    const operation = call.purpose === 'embed' ? 'embeddings' : 'chat';
    const spanOptions = { kind: SpanKind.CLIENT, attributes: genAiAttributesOf(operation, model) };
    const span = trace.getTracer('wakeline').startSpan(`${operation} ${model.modelId}`, spanOptions);

    const result: ModelCallResult = { inputTokens: 0, outputTokens: 0 };
    const beganMs = performance.now();
    let failure: FailureDetails | undefined;
    let thrownError: unknown;
    try {
      await makeCall(result);
    } catch (error) {
      thrownError = error;
      failure = toFailure(error, this.secrets, 'model_failed');
    }

    span.setAttributes({
      'gen_ai.usage.input_tokens': result.inputTokens,
      'gen_ai.usage.output_tokens': result.outputTokens,
      'error.type': failure?.reason,
    });
    span.end();
    // A call that a cap has refused was never made, so the run has nothing to record.
    if (thrownError instanceof BudgetRefusedError) throw thrownError;

    await this.journal.write('call', {
      ...call,
      provider: model.provider,
      model: toValidName(model.modelId),
      ...result,
      error: failure,
      durationMs: elapsedMs(beganMs),
    });
    if (failure) throw thrownError;
    return result;
  }
}

function appendToPrompt(original: Prompt, text: string): Prompt {
  return { ...original, prompt: original.prompt + text };
}

function toMessages({ system, prompt }: Prompt): LanguageModelV3Prompt {
  const messages: LanguageModelV3Prompt = [{ role: 'user', content: [{ type: 'text', text: prompt }] }];
  return system ? [{ role: 'system', content: system }, ...messages] : messages;
}
