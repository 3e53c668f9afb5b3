// This library calls model providers for a worker. `ModelSelector` turns a pool's settings into a model, and
// `generate`, `generateToSchema` and `embed` call that model.
export { ContextTooLongError, PromptRefusedError, ReasoningRefusedError } from './errors/refusal-errors.js';
export { embed, type Embedder } from './inference/embed.js';
export { generate } from './inference/generate.js';
export type { GenerationResult, ToolCall } from './inference/generation.js';
export { outputLimit } from './inference/output-limit.js';
export { genAiAttributes } from './inference/span-attributes.js';
export { ANY_JSON, generateToSchema } from './inference/structured-output.js';
export { parseJsonObject } from './replies/parse-json-object.js';
export { readProviderData, writeProviderData, type ReplyPart } from './replies/provider-data.js';
export { asCount } from './replies/token-count.js';
export type { Chosen, ModelIdentity } from './selection/chosen-model.js';
export { readEnvironment, URL_VARIABLES } from './selection/environment.js';
export { Models } from './selection/model-selector.js';
export { PoolSettings } from './selection/pool-settings.js';
