import type { LanguageModelV3Message, LanguageModelV3ToolCallPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { nearestEffort, USUAL_EFFORTS } from './effort.js';
import { openAiEfforts } from './openai.js';
import type { Adjustments, ModelRequest } from './request.js';

type Assistant = Extract<LanguageModelV3Message, { role: 'assistant' }>;

const REASONING_FIELDS = ['reasoning_content', 'reasoning'];
/** Google's documented stand-in for the signature of a call that Gemini did not make. */
const NO_SIGNATURE = 'skip_thought_signature_validator';
/** With tools, these refuse an earlier reply that has no `reasoning_content`, even a reply of another model. */
const WANTS_REASONING = /deepseek|kimi/i;

/**
 * Servers stream reasoning as `reasoning_content` or as `reasoning`, and some refuse the name that they don't use.
 * The library hides which it was, so this reads it from a raw chunk, as metadata to keep with the reasoning.
 */
export function reasoningFieldIn(chunk: unknown): SharedV3ProviderMetadata | undefined {
  const delta = (chunk as { choices?: { delta?: Record<string, unknown> }[] } | undefined)?.choices?.[0]?.delta;
  const field = REASONING_FIELDS.find((name) => delta?.[name]);
  return field ? { server: { field } } : undefined;
}

export function forOpenAiCompatible(modelId: string, request: ModelRequest): Adjustments {
  const { reasoningEffort: effort, maxOutputTokens, tools } = request;
  const needsReasoning = tools !== undefined && WANTS_REASONING.test(modelId);
  const prompt = request.prompt.map((message) =>
    message.role === 'assistant' ? withReasoning(withSignatures(message, modelId), needsReasoning) : message,
  );
  const ofOpenAi = openAiEfforts(modelId);
  const levels = ofOpenAi ?? (modelId.includes('gpt-oss') ? USUAL_EFFORTS : undefined);
  const reasoningEffort = effort && levels ? nearestEffort(effort, levels) : effort;
  if (!ofOpenAi) return { prompt, includeRawChunks: true, providerOptions: { openaiCompatible: { reasoningEffort } } };
  // OpenAI's reasoning models refuse a temperature, and have another name for the limit.
  return {
    prompt,
    temperature: undefined,
    maxOutputTokens: undefined,
    providerOptions: { openaiCompatible: { reasoningEffort, max_completion_tokens: maxOutputTokens } },
  };
}

/** The library gives Gemini's signature under the provider's name, and sends it back only from under `google`. */
function withSignatures(message: Assistant, modelId: string): Assistant {
  const firstCall = message.content.find(({ type }) => type === 'tool-call');
  const signed = (call: LanguageModelV3ToolCallPart): LanguageModelV3ToolCallPart => {
    const given = Object.values(call.providerOptions ?? {}).find((options) => options.thoughtSignature);
    const fallback = call === firstCall && /gemini/i.test(modelId) ? NO_SIGNATURE : undefined;
    return { ...call, providerOptions: { google: { thoughtSignature: given?.thoughtSignature ?? fallback } } };
  };
  return { ...message, content: message.content.map((part) => (part.type === 'tool-call' ? signed(part) : part)) };
}

function withReasoning(message: Assistant, isNeeded: boolean): Assistant {
  const fields: Record<string, string> = {};
  for (const part of message.content) {
    const field = REASONING_FIELDS.find((name) => name === part.providerOptions?.server?.field);
    if (part.type === 'reasoning' && field) fields[field] = (fields[field] ?? '') + part.text;
  }
  // Kimi takes an empty text for a missing one.
  if (isNeeded && !fields.reasoning) fields.reasoning_content ??= ' ';
  const content = message.content.filter(({ type }) => type !== 'reasoning');
  return { ...message, content, providerOptions: { openaiCompatible: fields } };
}
