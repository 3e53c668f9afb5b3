// This library calls model providers for a worker. `ModelSelector` turns a pool's settings into a model, and
// `generate`, `generateToSchema` and `embed` call that model.
export { ContextTooLongError, PromptRefusedError, ReasoningRefusedError } from './errors/refusal-errors.js';
export { embed, type Embedder } from './inference/embed.js';
export { generate } from './inference/generate.js';
export type { GenerationResult, ToolCall } from './inference/generation.js';
export { outputLimitOf } from './inference/output-limit.js';
export { genAiAttributesOf } from './inference/span-attributes.js';
export { ANY_JSON_SCHEMA, generateToSchema } from './inference/structured-output.js';
export { parseJsonObject } from './replies/parse-json-object.js';
export { readProviderData, writeProviderData, type ReplyPart } from './replies/provider-data.js';
export { validTokenCountOf } from './replies/token-count.js';
export type { ChosenModel, ModelIdentity } from './selection/chosen-model.js';
export { readModelEnvironment, URL_VARIABLES } from './selection/environment.js';
export { ModelSelector } from './selection/model-selector.js';
export { PoolSettings } from './selection/pool-settings.js';
