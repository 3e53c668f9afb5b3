// Makes a model and tools of the AI SDK durable: each call of either is a step of the workflow.
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3GenerateResult } from '@ai-sdk/provider';
import type { LanguageModelV3StreamPart, LanguageModelV3StreamResult } from '@ai-sdk/provider';
import { MAX_STEP_NAME_CHARS, shorten } from '@wakeline/domain';
import type { CallOpener } from '@wakeline/models';
import { sha256 } from '@wakeline/worker';
import type { FunctionStep } from './function-step.js';
import { callThroughLedger, type CallModel, type LocatedModel, type ModelReply } from './metered-model.js';
import type { StepOptions } from './workflow.js';

const PROMPT_HASH_CHARS = 16;
/** The AI SDK can't retry a step's error, so the step retries as often as the AI SDK would. */
const MODEL_STEP_OPTIONS = { retries: 2, backoff: '2s' };

/** What these wrappers need of the run. A name may come more than once. */
export interface AiSteps {
  opener: CallOpener;
  run<Result>(name: string, skill: 'model' | 'tool', work: FunctionStep['work'], options: StepOptions): Promise<Result>;
}

/** `source` is a model, or the function that gives the pool's model. A replay doesn't call that function. */
export function durableModel(steps: AiSteps, source: LanguageModelV3 | (() => Promise<LocatedModel>)): LanguageModelV3 {
  const given = typeof source === 'function' ? undefined : source;

  /**
   * The step is named for what it asks. So calls in parallel branches can't be mixed up, and a prompt that has changed
   * never gets the reply to another prompt.
   */
  function callAsStep<Reply extends ModelReply>(
    method: 'generate' | 'stream',
    options: LanguageModelV3CallOptions,
    call: CallModel<Reply>,
  ): Promise<Reply> {
    const promptJson = JSON.stringify([options.prompt, options.responseFormat]);
    const name = `${method}-${sha256(promptJson).slice(0, PROMPT_HASH_CHARS)}`;

    const work: FunctionStep['work'] = async ({ signal }, countTokens) => {
      const located = typeof source === 'function' ? await source() : { model: source };
      const abortSignal = AbortSignal.any([signal, options.abortSignal ?? signal]);
      return callThroughLedger(steps.opener, located, { ...options, abortSignal }, call, countTokens);
    };
    return steps.run<Reply>(name, 'model', work, MODEL_STEP_OPTIONS);
  }

  return {
    specificationVersion: given?.specificationVersion ?? 'v3',
    provider: given?.provider ?? 'wakeline',
    modelId: given?.modelId ?? 'pool',
    supportedUrls: given?.supportedUrls ?? {},
    doGenerate: (options) => callAsStep('generate', options, generate),
    doStream: async (options) => replayStream(await callAsStep('stream', options, collectStream)),
  };
}

/** The raw request and response are left out. They would store the whole prompt again with each call. */
async function generate(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
): Promise<LanguageModelV3GenerateResult> {
  const { request: _, response, content, ...result } = await model.doGenerate(options);
  return {
    ...result,
    content: content.map(withBase64Data),
    response: { id: response?.id, modelId: response?.modelId },
  };
}

interface CollectedStream extends ModelReply {
  parts: LanguageModelV3StreamPart[];
}

/**
 * No part is passed on before the whole reply is recorded. Otherwise a tool could run for a reply that a crash loses.
 */
async function collectStream(
  model: LanguageModelV3,
  options: LanguageModelV3CallOptions,
  onDelta: (delta: string) => void,
): Promise<CollectedStream> {
  const { stream } = await model.doStream(options);
  const collected: CollectedStream = { parts: [], usage: undefined };
  for await (const part of stream) {
    if (part.type === 'error') throw part.error;
    if ('delta' in part) onDelta(part.delta);
    if (part.type === 'finish') Object.assign(collected, { usage: part.usage, finishReason: part.finishReason });
    // JSON would turn the time into a string, which the AI SDK doesn't expect.
    if (part.type === 'response-metadata') collected.parts.push({ ...part, timestamp: undefined });
    else if (part.type !== 'raw') collected.parts.push(withBase64Data(part));
  }
  return collected;
}

function replayStream({ parts }: CollectedStream): LanguageModelV3StreamResult {
  const stream = new ReadableStream<LanguageModelV3StreamPart>({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
  return { stream };
}

/** The AI SDK takes a generated file as bytes or as base64, and only base64 survives JSON. */
function withBase64Data<Part extends object>(part: Part): Part {
  const hasBytes = 'data' in part && part.data instanceof Uint8Array;
  return hasBytes ? { ...part, data: Buffer.from(part.data as Uint8Array).toString('base64') } : part;
}

type ExecuteTool = (input: unknown, options: { toolCallId: string; abortSignal?: AbortSignal }) => unknown;

/**
 * A tool with no `execute` is left as it is. A tool call's id comes from a recorded reply, so it is the same in a
 * replay.
 */
export function durableTools<Tools extends Record<string, object>>(steps: AiSteps, tools: Tools): Tools {
  const wrapped = Object.entries(tools).map(([toolName, tool]) => {
    const { execute } = tool as { execute?: ExecuteTool };
    if (!execute) return [toolName, tool] as const;

    const executeAsStep: ExecuteTool = (input, options) => {
      const name = shorten(`${toolName}-${options.toolCallId}`, MAX_STEP_NAME_CHARS);
      const work: FunctionStep['work'] = ({ signal }) => {
        const abortSignal = AbortSignal.any([signal, options.abortSignal ?? signal]);
        return finalResultOf(execute.call(tool, input, { ...options, abortSignal }));
      };
      return steps.run(name, 'tool', work, {});
    };
    return [toolName, { ...tool, execute: executeAsStep }] as const;
  });
  return Object.fromEntries(wrapped) as Tools;
}

/** A tool may yield preliminary results. Its last result is the one that the model gets. */
async function finalResultOf(returned: unknown): Promise<unknown> {
  const isStream = typeof returned === 'object' && returned !== null && Symbol.asyncIterator in returned;
  if (!isStream) return returned;

  let last: unknown;
  for await (const result of returned as AsyncIterable<unknown>) last = result;
  return last;
}
