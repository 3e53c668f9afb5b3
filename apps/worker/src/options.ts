import type { EmbeddingModelV3, LanguageModelV3 } from '@ai-sdk/provider';
import type { BundlingOptions } from '@wakeline/boards';
import type { ToolOptions } from '@wakeline/conversations';
import type { ClientOptions, Logger } from '@wakeline/sdk';
import type { LimitOptions } from '@wakeline/worker';
import type { RunOptions } from '@wakeline/workflows';

export interface WorkerOptions extends ClientOptions, LimitOptions, ToolOptions, RunOptions, BundlingOptions {
  /** Your own model, as the provider `custom`. It answers unless the settings name another provider. */
  model?: LanguageModelV3 | undefined;
  /** Your own model for embedding memories. It is used unless the settings name another. */
  embeddingModel?: EmbeddingModelV3 | undefined;
  logger?: Logger | undefined;
}
