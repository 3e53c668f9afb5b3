// The values that a pool's settings accept, in groups. Other kinds reuse some groups, as a message does for its tuning.
import { z } from 'zod';
import { intBetween } from '../../core/index.js';

/** The services that can run models. `custom` is a model that the application hosting the worker supplies. */
export const PROVIDERS = ['gemini', 'bedrock', 'anthropic', 'openai', 'openai-compatible', 'custom', 'echo'] as const;
/** The name of a model provider, such as `anthropic`. */
export const Provider = z.enum(PROVIDERS);
export type Provider = z.infer<typeof Provider>;

/**
 * Which model a pool uses. When one of these settings changes, workers recreate every conversation's agent.
 * The model and the region become part of a URL, so their patterns allow nothing that could send a key elsewhere.
 */
export const ModelChoice = z
  .strictObject({
    provider: Provider.describe('The service that runs the model'),
    model: z
      .string()
      .regex(/^(?!.*\.\.)\w[\w.:/@+-]{0,255}$/, 'must be a model id of at most 256 letters, digits and ". : / @ + _ -"')
      .describe("The provider's id for the model"),
    region: z
      .string()
      .regex(/^[a-z]{2,4}(-[a-z]{1,16}){1,2}-\d{1,2}$/, 'must be an AWS region, such as eu-west-1')
      .describe('The AWS region, for Bedrock'),
  })
  .partial();
export type ModelChoice = z.infer<typeof ModelChoice>;

/** The providers that can turn a memory into an embedding. */
export const EMBEDDING_PROVIDERS = ['gemini', 'bedrock', 'openai', 'openai-compatible'] as const;

/** If an embedding model is set, runs recall memories by their meaning as well as by their words. */
export const EmbeddingChoice = z
  .strictObject({
    embeddingProvider: Provider.extract(EMBEDDING_PROVIDERS).describe(
      'The provider that embeds memories; the same as provider unless given',
    ),
    embeddingModel: ModelChoice.shape.model.unwrap().describe("That provider's id for an embedding model"),
  })
  .partial();

/** From the least effort to the most. No provider has all of these levels. */
export const REASONING_EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export const ReasoningEffort = z.enum(REASONING_EFFORTS);
export type ReasoningEffort = z.infer<typeof ReasoningEffort>;

/** How the model is called. A change applies from the next turn on, and a message may override these settings. */
export const ModelTuning = z
  .strictObject({
    temperature: z.number().min(0).max(2).describe('From 0 to 2'),
    maxOutputTokens: intBetween(1, 1_000_000).describe('The limit on the tokens of one reply'),
    reasoningEffort: ReasoningEffort.describe('How long a reasoning model thinks before it answers'),
    contextTokens: intBetween(256, 2_000_000).describe('The history is trimmed to about this many tokens'),
  })
  .partial();
export type ModelTuning = z.infer<typeof ModelTuning>;

export const Budgets = z
  .strictObject({
    conversationTokens: intBetween(0, 1e12).describe('The limit on the tokens of one conversation; 0 is no limit'),
    ownerTokensPerDay: intBetween(0, 1e12).describe("The limit on one owner's tokens in a UTC day; 0 is no limit"),
    rateLimit: intBetween(0, 1e12).describe("The limit on one owner's tokens in a clock hour; 0 is no limit"),
    rateLimitWarningThreshold: intBetween(1, 100).describe('The percentage of rateLimit from which each turn warns'),
    maxHops: intBetween(0, 1000).describe('The longest chain of messages between agents'),
  })
  .partial();

/** The settings that are either on or off. */
export const BooleanSettings = z
  .strictObject({
    autoRead: z.boolean().describe('Tools that read run without approval'),
    autoWrite: z.boolean().describe('Tools that write run without approval'),
    autoExecute: z.boolean().describe('Programs run without approval'),
    takesImages: z.boolean().describe("Whether the model takes images, where its provider doesn't tell"),
  })
  .partial();

/** Explains why a screenshot can't be sent to the model. Returns undefined if the model takes images. */
export function whyNoImages(provider: Provider | undefined, takesImages: boolean | undefined): string | undefined {
  // An OpenAI-compatible server may drop images silently, so it gets images only if the setting says that it takes
  // them.
  const takesImagesByDefault = provider !== 'echo' && provider !== 'openai-compatible';
  if (takesImages ?? takesImagesByDefault) return undefined;

  const model = provider ? `The model of ${provider}` : 'The model';
  return `${model} takes no images. Leave the screenshot out; or if it does, run \`wakeline settings change --takes-images\``;
}
