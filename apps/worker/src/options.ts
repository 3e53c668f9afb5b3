import type { EmbeddingModelV3, LanguageModelV3 } from '@ai-sdk/provider';
import type { BundlingOptions } from '@wakeline/boards';
import type { ToolOptions } from '@wakeline/conversations';
import type { ClientOptions, Logger } from '@wakeline/sdk';
import type { LimitOptions } from '@wakeline/worker';
import type { RunOptions } from '@wakeline/workflows';

/**
 * The options of `new Worker()`, all of which may be left out. They are those of a `Client`, the worker's pool and
 * limits, the tools of conversations, the skills and hooks of runs, the boards to bundle, and your own models. Unlike
 * other clients, a worker retries through an outage of any length by default.
 */
export interface WorkerOptions extends ClientOptions, LimitOptions, ToolOptions, RunOptions, BundlingOptions {
  /**
   * Your own model, which may be any language model of the AI SDK. Wakeline calls it the provider `custom`. It is used
   * unless the pool's settings name another provider.
   *
   * @example
   * new Worker({ pool: 'editor', model: mistral('mistral-large-latest') });
   */
  model?: LanguageModelV3 | undefined;
  /**
   * Your own embedding model of the AI SDK, with which runs find memories by their meaning. It is used unless the
   * pool's settings name another.
   */
  embeddingModel?: EmbeddingModelV3 | undefined;
  /** Takes the worker's log lines. By default they go to stderr, as JSON. */
  logger?: Logger | undefined;
}
