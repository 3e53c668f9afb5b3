import type { JSONSchema7 } from '@ai-sdk/provider';
import { SpanKind, trace } from '@opentelemetry/api';
import {
  asName,
  cutText,
  estimateTokens,
  jsonIn,
  LIMITS,
  messageOf,
  shorten,
  validate,
  VALUE_BYTES,
  whyCut,
} from '@wakeline/domain';
import type { Called, Inflated, SettingsSummary } from '@wakeline/domain';
import {
  asCount,
  embed,
  genAiAttributes,
  generateToSchema,
  outputLimit,
  type Chosen,
  type Embedder,
  type Models,
} from '@wakeline/models';
import { withDeadline } from '@wakeline/sdk';
import { elapsedMs, type Secrets } from '@wakeline/worker';
import { z } from 'zod';
import { RunFailure } from '../skills/skill.js';
import { budgetSpent, failureFrom } from './failures.js';
import type { Journal } from './journal.js';

const JSON_TRIES = 3;
const EMBEDDED_CHARS = 6000;

export interface Prompt {
  system?: string | undefined;
  prompt: string;
}

export interface Asking extends Pick<Called, 'key' | 'purpose' | 'step'> {
  real: Prompt;
  /** The same, with names in the place of memories. */
  recorded: Prompt;
  /** For a reply that is to be JSON. */
  schema?: JSONSchema7 | undefined;
}

type Usage = Pick<Inflated<Called>, 'inputTokens' | 'outputTokens' | 'estimated' | 'response'>;

/** The models of one run. It keeps to the budget, records each call, and makes none again that was answered. */
export class RunModel {
  constructor(
    private readonly journal: Journal,
    private readonly models: Models,
    private readonly settings: SettingsSummary,
    private readonly secrets: Secrets,
  ) {}

  get embeds(): boolean {
    return this.models.embeds(this.settings);
  }

  choose(): Promise<Chosen> {
    const { provider, model, region } = this.settings;
    return this.models.choose({ provider, model, region });
  }

  async ask({ real, recorded, schema, ...call }: Asking, signal: AbortSignal): Promise<string> {
    const known = this.journal.progress?.answers.get(call.key);
    if (known !== undefined) return known;
    const { budget, usage: used } = this.journal.summary;
    const spent = budgetSpent(`${budget.tokens} tokens`, 'tokens');
    const promptTokens = estimateTokens(real.prompt) + estimateTokens(real.system ?? '');
    const left = (budget.tokens ?? Infinity) - used.tokens - promptTokens;
    if (left <= 0) throw spent;
    if (real.prompt.length + (real.system?.length ?? 0) > VALUE_BYTES)
      throw new RunFailure('bad_input', `The prompt is over ${VALUE_BYTES >> 20} MiB`);
    const chosen = await this.choose();
    await this.journal.confirm(signal);
    const { temperature, reasoningEffort, maxOutputTokens: asked } = this.settings;
    const maxOutputTokens = outputLimit(left, asked);
    const prompt = [
      ...(real.system ? [{ role: 'system' as const, content: real.system }] : []),
      { role: 'user' as const, content: [{ type: 'text' as const, text: real.prompt }] },
    ];
    const shown = {
      system: recorded.system && this.secrets.redact(recorded.system),
      prompt: this.secrets.redact(recorded.prompt),
    };
    const { response = '' } = await this.record({ ...call, ...shown }, chosen, async (usage) => {
      let [text, tokens] = ['', 0];
      const count = (delta: string): void => {
        Object.assign(usage, {
          inputTokens: promptTokens,
          outputTokens: (tokens += estimateTokens(delta)),
          estimated: true,
        });
        // The estimate is high, so a model that keeps to its limit is given twice its due before it is cut.
        if (tokens > 2 * left) throw spent;
      };
      const onText = (delta: string): void => {
        text += delta;
        count(delta);
        if (text.length > VALUE_BYTES) throw new RunFailure('too_large', `The reply is over ${VALUE_BYTES >> 20} MiB`);
      };
      const generation = { prompt, temperature, maxOutputTokens, reasoningEffort, signal, onText, onReasoning: count };
      const generated = await generateToSchema(chosen, generation, schema);
      const [input, output] = [generated.inputTokens, generated.outputTokens];
      const estimated = input === undefined || output === undefined || undefined;
      Object.assign(usage, { inputTokens: input ?? promptTokens, outputTokens: output ?? tokens, estimated });
      usage.response = this.secrets.redact(text);
      if (generated.warning) await this.journal.write('warn', { message: generated.warning });
      if (generated.finishReason === 'length' && maxOutputTokens === left) throw spent;
      const cut = whyCut(generated.finishReason);
      const advice = generated.finishReason === 'length' ? ". Raise the pool's maxOutputTokens, or ask for less" : '';
      if (cut) throw new RunFailure('model_failed', cut + advice, usage.response);
      if (!text) throw new RunFailure('model_failed', `The model gave no text (${generated.finishReason})`);
    });
    return response;
  }

  /** Outside a step. A reply that doesn't fit is asked for again, with what was wrong. */
  async askJson<S extends z.ZodType>(asking: Omit<Asking, 'key'>, schema: S): Promise<z.output<S>> {
    const { budget } = this.journal.summary;
    for (let [tries, correction] = [1, '']; ; tries++) {
      const corrected = (given: Prompt): Prompt => ({ ...given, prompt: given.prompt + correction });
      const again = {
        ...asking,
        key: `${asking.purpose}:${tries}`,
        schema: z.toJSONSchema(schema, { target: 'draft-7' }) as JSONSchema7,
        real: corrected(asking.real),
        recorded: corrected(asking.recorded),
      };
      const leftMs = (budget.timeMs ?? Infinity) - this.journal.summary.usage.timeMs;
      const reply = await withDeadline(
        leftMs < 2 ** 31 ? Math.max(0, leftMs) : Infinity,
        [this.journal.options.signal],
        (signal) =>
          this.ask(again, leftMs > 0 ? signal : AbortSignal.abort()).catch((error: unknown) => {
            throw signal.aborted || leftMs <= 0 ? budgetSpent(`${budget.timeMs} ms`, 'timeMs') : error;
          }),
      );
      try {
        return validate(schema, jsonIn(reply), 'reply');
      } catch (error) {
        const wrong = shorten(messageOf(error), 1000);
        if (tries === JSON_TRIES)
          throw new RunFailure('model_failed', `The model could not ${asking.purpose} in ${tries} tries: ${wrong}`);
        correction = `\n\nYour last reply was:\n${shorten(reply)}\n\nIt can't be used: ${wrong}\nReply again, with the JSON alone.`;
      }
    }
  }

  /** Nothing where no embedding model is set, or where it fails: words still find the memory. */
  async embed(key: string, whole: string, recorded: boolean): Promise<{ model: string; vector: string } | undefined> {
    const { signal } = this.journal.options;
    const { budget, usage: used } = this.journal.summary;
    const text = cutText(whole, 0, EMBEDDED_CHARS);
    try {
      const embedder = await this.models.embedder(this.settings);
      if (!embedder) return undefined;
      const model = shorten(`${embedder.provider}:${embedder.modelId}`, LIMITS.nameChars);
      let vector = this.journal.progress?.answers.get(key);
      if (vector) return { model, vector };
      if (used.tokens + estimateTokens(text) > (budget.tokens ?? Infinity))
        throw budgetSpent(`${budget.tokens} tokens`, 'tokens');
      await this.record({ key, purpose: 'embed' }, embedder, async (usage) => {
        const embedded = await embed(embedder, text, signal);
        const tokens = asCount(embedded.tokens);
        vector = embedded.vector;
        Object.assign(usage, {
          inputTokens: tokens ?? estimateTokens(text),
          estimated: tokens === undefined || undefined,
        });
        if (recorded) usage.response = vector;
      });
      return vector ? { model, vector } : undefined;
    } catch (error) {
      const { message } = failureFrom(error, this.secrets);
      return void (await this.journal.write('warn', { message: shorten(`There is no embedding: ${message}`) }));
    }
  }

  private async record(
    call: Omit<Asking, 'real' | 'recorded' | 'schema'> & Partial<Prompt>,
    chosen: Chosen | Embedder,
    work: (usage: Usage) => Promise<void>,
  ): Promise<Usage> {
    const operation = call.purpose === 'embed' ? 'embeddings' : 'chat';
    const attributes = genAiAttributes(operation, chosen);
    const span = trace
      .getTracer('wakeline')
      .startSpan(`${operation} ${chosen.modelId}`, { kind: SpanKind.CLIENT, attributes });
    const [usage, beganMs] = [{ inputTokens: 0, outputTokens: 0 }, performance.now()];
    const failed = await work(usage).then(
      () => undefined,
      (cause: unknown) => ({ cause, error: failureFrom(cause, this.secrets, 'model_failed') }),
    );
    span.setAttributes({
      'gen_ai.usage.input_tokens': usage.inputTokens,
      'gen_ai.usage.output_tokens': usage.outputTokens,
      'error.type': failed?.error.reason,
    });
    span.end();
    const named = { provider: chosen.provider, model: asName(chosen.modelId) };
    await this.journal.write('call', {
      ...call,
      ...named,
      ...usage,
      error: failed?.error,
      durationMs: elapsedMs(beganMs),
    });
    if (failed) throw failed.cause;
    return usage;
  }
}
