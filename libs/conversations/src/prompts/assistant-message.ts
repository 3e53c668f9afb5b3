import type { LanguageModelV3Message, LanguageModelV3ToolResultPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { Message } from '@wakeline/domain';
import { parseJsonObject, readProviderData, type ModelIdentity, type ReplyPart } from '@wakeline/models';

type AssistantContent = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'];

export interface AssistantMessageOptions {
  /** The model that gets the prompt. If it is undefined, only the reply's text and calls are sent. */
  targetModel: ModelIdentity | undefined;
  shouldSendReasoning: boolean;
  /** The ids of the tool calls earlier in the prompt. This reply's ids are added to the set. */
  usedCallIds: Set<string>;
}

/**
 * Converts a model's stored reply into an `assistant` message of a prompt, followed by a `tool` message with the
 * results of its calls. The model that wrote the reply gets it back as it wrote it, with its reasoning and signatures
 * in their order. Any other model gets only the text and the calls.
 */
export function toAssistantMessages(
  reply: Message,
  results: readonly Message[],
  { targetModel, shouldSendReasoning, usedCallIds }: AssistantMessageOptions,
): LanguageModelV3Message[] {
  const content: AssistantContent = [];
  const resultParts: LanguageModelV3ToolResultPart[] = [];
  const remainingCalls = [...(reply.calls ?? [])];
  let textOffset = 0;

  for (const part of partsOf(reply, targetModel)) {
    const providerOptions = shouldSendReasoning ? part.metadata : undefined;
    if (part.type === 'reasoning') {
      if (shouldSendReasoning && !part.inTags) content.push({ type: 'reasoning', text: part.text, providerOptions });
    } else if (part.type === 'text') {
      const text = reply.text.slice(textOffset, textOffset + part.length);
      textOffset += part.length;
      // Providers refuse an empty part.
      if (text.trim()) content.push({ type: 'text', text, providerOptions });
    } else {
      const call = remainingCalls.shift();
      const result = results.find((candidate) => candidate.call === call?.call);
      // Providers refuse a call that has no result, as after an abort.
      if (!call || !result) continue;

      // The provider's own id is preferred, but some servers give the first call of every reply the same id.
      const toolCallId = part.id && !usedCallIds.has(part.id) ? part.id : call.call;
      usedCallIds.add(toolCallId);
      // The result takes the tool's name from the call, since an imported result may have no name.
      const identity = { toolCallId, toolName: call.tool };
      content.push({ type: 'tool-call', ...identity, input: parseJsonObject(call.input) ?? {}, providerOptions });
      resultParts.push({ type: 'tool-result', ...identity, output: outputOf(result) });
    }
  }

  // Providers refuse reasoning that no text or call follows.
  while (content.at(-1)?.type === 'reasoning') content.pop();
  if (content.length === 0) return [];

  const messages: LanguageModelV3Message[] = [{ role: 'assistant', content }];
  if (resultParts.length > 0) messages.push({ role: 'tool', content: resultParts });
  return messages;
}

function outputOf({ failed, text }: Message): LanguageModelV3ToolResultPart['output'] {
  return { type: failed ? 'error-text' : 'text', value: text || '[No output]' };
}

/** The reply's stored parts if the target model wrote them, and otherwise the whole text followed by the calls. */
function partsOf({ text, calls = [], providerData }: Message, targetModel: ModelIdentity | undefined): ReplyPart[] {
  const storedParts = targetModel && providerData ? readProviderData(targetModel, providerData) : undefined;
  if (storedParts) return storedParts;

  const callParts = calls.map(({ call, metadata }): ReplyPart => {
    const legacyMetadata = targetModel && metadata ? readLegacyMetadata(targetModel, metadata) : undefined;
    return { type: 'call', id: call, metadata: legacyMetadata };
  });
  return [{ type: 'text', length: text.length }, ...callParts];
}

/**
 * A call that was stored before `providerData` existed has its own metadata, under the name of the provider's library.
 * The metadata is returned only for that provider, or for an application's own model, whose library is not known.
 */
function readLegacyMetadata({ provider }: ModelIdentity, json: string): SharedV3ProviderMetadata | undefined {
  const metadata = parseJsonObject(json) as SharedV3ProviderMetadata | undefined;
  const libraryName = provider === 'gemini' ? 'google' : provider;
  return provider === 'custom' || metadata?.[libraryName] ? metadata : undefined;
}
