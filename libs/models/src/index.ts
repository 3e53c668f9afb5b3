// This library calls model providers for a worker. `ModelSelector` turns a pool's settings into a model, and
// `generate`, `generateToSchema` and `embed` call that model. `Meter` puts each call, and each of the proxy's, through
// the ledger.
export { Keyring } from './credentials/keyring.js';
export { credentialsOf } from './credentials/provider-credentials.js';
export { diagnose } from './errors/diagnose.js';
export { ContextTooLongError, PromptRefusedError, ReasoningRefusedError } from './errors/refusal-errors.js';
export { embed, type Embedder } from './inference/embed.js';
export { generate } from './inference/generate.js';
export type { GenerationResult, ToolCall } from './inference/generation.js';
export { lowerOutputLimit, outputLimitOf } from './inference/output-limit.js';
export { genAiAttributesOf } from './inference/span-attributes.js';
export { ANY_JSON_SCHEMA, generateToSchema } from './inference/structured-output.js';
export { bundledTariffOf, loadPriceLibrary } from './metering/bundled-prices.js';
export { inputDemandOf } from './metering/input-bound.js';
export { Meter, type CallOpener, type CallRequest, type OpenCall } from './metering/meter.js';
export { BudgetRefusedError, countOf, demandOf, hasNotConnected, openCall } from './metering/metered-call.js';
export { recordedToolsOf, reportOfFailure, reportOfReply } from './metering/metered-call.js';
export { baseUrlOf } from './providers/connection.js';
export { parseJsonObject } from './replies/parse-json-object.js';
export { readProviderData, writeProviderData, type ReplyPart } from './replies/provider-data.js';
export { validTokenCountOf } from './replies/token-count.js';
export type { ChosenModel, ModelIdentity } from './selection/chosen-model.js';
export { readModelEnvironment, URL_VARIABLES, type ModelEnvironment } from './selection/environment.js';
export { ModelSelector } from './selection/model-selector.js';
export { PoolSettings } from './selection/pool-settings.js';
