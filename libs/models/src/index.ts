export { embed, type Embedder } from './embed.js';
export { readEnvironment, URL_VARIABLES } from './environment.js';
export { ContextTooLong, PromptRefused, ReasoningRefused } from './failures.js';
export { generate, type ToolCall } from './generate.js';
export { Models, type Chosen } from './models.js';
export { PoolSettings } from './pool-settings.js';
export { jsonObjectIn, readProviderData, writeProviderData, type Author, type ReplyPart } from './provider-data.js';
export { ANY_JSON, generateToSchema } from './structured-output.js';
export { asCount, genAiAttributes, outputLimit } from './usage.js';
