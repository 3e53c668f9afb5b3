import type { LanguageModelV3Message, LanguageModelV3ToolCallPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { CallOverrides, ModelRequest } from './model-request.js';
import { openAiEffortLevelsOf } from './openai.js';
import { nearestEffortOf, STANDARD_EFFORTS } from './reasoning-effort.js';

type AssistantMessage = Extract<LanguageModelV3Message, { role: 'assistant' }>;

/** A chunk of a Chat Completions stream, as the server sent it. */
interface RawChunk {
  choices?: { delta?: Record<string, unknown> }[];
}

/** Servers stream reasoning in one of these fields, and some refuse to get it back in the field that they don't use. */
const REASONING_FIELDS = ['reasoning_content', 'reasoning'];
/** Google's documented stand-in for the signature of a tool call that Gemini did not make. */
const PLACEHOLDER_SIGNATURE = 'skip_thought_signature_validator';
/** With tools, these models refuse an earlier reply that has no `reasoning_content`, even a reply of another model. */
const MODEL_THAT_REQUIRES_REASONING = /deepseek|kimi/i;

/**
 * Adapts a request to a server that speaks OpenAI's Chat Completions format. Such a server may run any vendor's model,
 * so the model's id decides how reasoning and signatures are sent back, and which options are set.
 */
export function adaptForOpenAiCompatible(modelId: string, request: ModelRequest): CallOverrides {
  const { reasoningEffort: effort, maxOutputTokens, tools } = request;
  const isReasoningRequired = tools !== undefined && MODEL_THAT_REQUIRES_REASONING.test(modelId);
  const prompt = request.prompt.map((message) => {
    if (message.role !== 'assistant') return message;
    return moveReasoningToFields(addGeminiSignatures(message, modelId), isReasoningRequired);
  });

  const openAiLevels = openAiEffortLevelsOf(modelId);
  const levels = openAiLevels ?? (modelId.includes('gpt-oss') ? STANDARD_EFFORTS : undefined);
  const reasoningEffort = effort && levels ? nearestEffortOf(effort, levels) : effort;
  if (!openAiLevels) {
    // The raw chunks are for `detectReasoningField`.
    return { prompt, includeRawChunks: true, providerOptions: { openaiCompatible: { reasoningEffort } } };
  }

  // OpenAI's reasoning models refuse a temperature, and have another name for the limit.
  return {
    prompt,
    temperature: undefined,
    maxOutputTokens: undefined,
    providerOptions: { openaiCompatible: { reasoningEffort, max_completion_tokens: maxOutputTokens } },
  };
}

/**
 * Finds the field in which a raw chunk carries reasoning, because the library hides which field it was. The result is
 * metadata to store with the reasoning, which `moveReasoningToFields` reads in a later request.
 */
export function detectReasoningField(chunk: unknown): SharedV3ProviderMetadata | undefined {
  const delta = (chunk as RawChunk | undefined)?.choices?.[0]?.delta;
  const field = REASONING_FIELDS.find((name) => delta?.[name]);
  return field ? { server: { field } } : undefined;
}

/**
 * The library gives a call's Gemini signature under the provider's name, but sends it back only from under `google`.
 */
function addGeminiSignatures(message: AssistantMessage, modelId: string): AssistantMessage {
  const firstCall = message.content.find(({ type }) => type === 'tool-call');
  const addSignature = (call: LanguageModelV3ToolCallPart): LanguageModelV3ToolCallPart => {
    const signedOptions = Object.values(call.providerOptions ?? {}).find((options) => options.thoughtSignature);
    const placeholder = call === firstCall && /gemini/i.test(modelId) ? PLACEHOLDER_SIGNATURE : undefined;
    const thoughtSignature = signedOptions?.thoughtSignature ?? placeholder;
    return { ...call, providerOptions: { google: { thoughtSignature } } };
  };

  const content = message.content.map((part) => (part.type === 'tool-call' ? addSignature(part) : part));
  return { ...message, content };
}

/** Takes the reasoning out of an earlier reply's content, and puts it in the field in which the server sent it. */
function moveReasoningToFields(message: AssistantMessage, isReasoningRequired: boolean): AssistantMessage {
  const fields: Record<string, string> = {};
  for (const part of message.content) {
    const field = REASONING_FIELDS.find((name) => name === part.providerOptions?.server?.field);
    if (part.type === 'reasoning' && field) fields[field] = (fields[field] ?? '') + part.text;
  }
  // The placeholder is a space, because Kimi treats an empty text as missing.
  if (isReasoningRequired && !fields.reasoning) fields.reasoning_content ??= ' ';

  const content = message.content.filter(({ type }) => type !== 'reasoning');
  return { ...message, content, providerOptions: { openaiCompatible: fields } };
}
