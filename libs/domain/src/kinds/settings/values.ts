import { z } from 'zod';
import { between } from '../../core/index.js';

/** `custom` is the model of an application that hosts the worker. */
export const PROVIDERS = ['gemini', 'bedrock', 'anthropic', 'openai', 'openai-compatible', 'custom', 'echo'] as const;
export const Provider = z.enum(PROVIDERS);
export type Provider = z.infer<typeof Provider>;

/** A change of these renews every agent. Both texts become part of a URL, and must not be able to lead a key elsewhere. */
export const ModelChoice = z
  .strictObject({
    provider: Provider.describe('Who answers'),
    model: z
      .string()
      .regex(/^(?!.*\.\.)\w[\w.:/@+-]{0,255}$/, 'must be a model id of at most 256 letters, digits and ". : / @ + _ -"')
      .describe("The provider's id for the model"),
    region: z
      .string()
      .regex(/^[a-z]{2,4}(-[a-z]{1,16}){1,2}-\d{1,2}$/, 'must be an AWS region, such as eu-west-1')
      .describe('For Bedrock'),
  })
  .partial();
export type ModelChoice = z.infer<typeof ModelChoice>;

export const EMBEDDING_PROVIDERS = ['gemini', 'bedrock', 'openai', 'openai-compatible'] as const;

/** With a model here, runs also recall memories by their meaning. */
export const EmbeddingChoice = z
  .strictObject({
    embeddingProvider: Provider.extract(EMBEDDING_PROVIDERS).describe(
      'Who embeds memories; the same as provider unless given',
    ),
    embeddingModel: ModelChoice.shape.model.unwrap().describe("That provider's id for an embedding model"),
  })
  .partial();

/** From least to most. No provider has all of these levels. */
export const REASONING_EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export const ReasoningEffort = z.enum(REASONING_EFFORTS);
export type ReasoningEffort = z.infer<typeof ReasoningEffort>;

/** These apply from the next turn on, and a message may bring its own. */
export const Tuning = z
  .strictObject({
    temperature: z.number().min(0).max(2).describe('From 0 to 2'),
    maxOutputTokens: between(1, 1_000_000).describe('The most tokens of one reply'),
    reasoningEffort: ReasoningEffort.describe('How long a reasoning model thinks before it answers'),
    contextTokens: between(256, 2_000_000).describe('The history is trimmed to about this many tokens'),
  })
  .partial();
export type Tuning = z.infer<typeof Tuning>;

export const Budgets = z
  .strictObject({
    conversationTokens: between(0, 1e12).describe('The most tokens that one conversation may use; 0 is no limit'),
    ownerTokensPerDay: between(0, 1e12).describe('The most that one owner may use in a day of UTC; 0 is no limit'),
    rateLimit: between(0, 1e12).describe(
      'The most tokens that one owner may use in an hour of the clock; 0 is no limit',
    ),
    rateLimitWarningThreshold: between(1, 100).describe('The percentage of rateLimit from which each turn warns'),
    maxHops: between(0, 1000).describe('The longest chain of messages between agents'),
  })
  .partial();

export const Switches = z
  .strictObject({
    autoRead: z.boolean().describe('Tools that read run without approval'),
    autoWrite: z.boolean().describe('Tools that write run without approval'),
    autoExecute: z.boolean().describe('Programs run without approval'),
    takesImages: z.boolean().describe("Whether the model takes images, where its provider doesn't tell"),
  })
  .partial();

/** Why a screenshot can't go to the model, if it can't. An OpenAI-compatible server may drop images without a word. */
export function whyNoImages(provider: Provider | undefined, takesImages: boolean | undefined): string | undefined {
  if (takesImages ?? (provider !== 'echo' && provider !== 'openai-compatible')) return undefined;
  const model = provider ? `The model of ${provider}` : 'The model';
  return `${model} takes no images. Leave the screenshot out; or if it does, run \`wakeline settings change --takes-images\``;
}
