import type { LanguageModelV3Message, LanguageModelV3ToolResultPart, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { Message } from '@wakeline/domain';
import { jsonObjectIn, readProviderData, type Author, type ReplyPart } from '@wakeline/models';

type Content = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'];

export interface Replaying {
  /** The model that gets the prompt. */
  reader: Author | undefined;
  withReasoning: boolean;
  /** The ids of the calls earlier in the prompt, to which this reply's are added. */
  callIds: Set<string>;
}

/** A model's reply and the results of its calls, for a prompt. The model that wrote it gets it back as it wrote it. */
export function replay(reply: Message, results: readonly Message[], replaying: Replaying): LanguageModelV3Message[] {
  const { reader, withReasoning, callIds } = replaying;
  const calls = [...(reply.calls ?? [])];
  const content: Content = [];
  const given: LanguageModelV3ToolResultPart[] = [];
  let offset = 0;
  for (const part of partsOf(reply, reader)) {
    const providerOptions = withReasoning ? part.metadata : undefined;
    if (part.type === 'reasoning') {
      if (withReasoning && !part.inTags) content.push({ type: 'reasoning', text: part.text, providerOptions });
    } else if (part.type === 'text') {
      const text = reply.text.slice(offset, offset + part.length);
      offset += part.length;
      // Providers refuse an empty part.
      if (text.trim()) content.push({ type: 'text', text, providerOptions });
    } else {
      const call = calls.shift();
      const result = results.find((known) => known.call === call?.call);
      // Providers refuse a call with no result, as after an abort.
      if (!call || !result) continue;
      // Some servers give the first call of every reply the same id.
      const toolCallId = part.id && !callIds.has(part.id) ? part.id : call.call;
      callIds.add(toolCallId);
      // The tool's name is the call's, since an imported result may have none.
      const named = { toolCallId, toolName: call.tool };
      content.push({ type: 'tool-call', ...named, input: jsonObjectIn(call.input) ?? {}, providerOptions });
      const output = { type: result.failed ? 'error-text' : 'text', value: result.text || '[No output]' } as const;
      given.push({ type: 'tool-result', ...named, output });
    }
  }
  // Providers refuse reasoning that no text or call follows.
  while (content.at(-1)?.type === 'reasoning') content.pop();
  if (content.length === 0) return [];
  return [{ role: 'assistant', content }, ...(given.length > 0 ? [{ role: 'tool' as const, content: given }] : [])];
}

function partsOf({ text, calls = [], providerData }: Message, reader: Author | undefined): ReplyPart[] {
  const own = reader && providerData ? readProviderData(reader, providerData) : undefined;
  if (own) return own;
  const callParts = calls.map(({ call, metadata }): ReplyPart => {
    return { type: 'call', id: call, metadata: reader && metadata ? metadataFor(reader, metadata) : undefined };
  });
  return [{ type: 'text', length: text.length }, ...callParts];
}

/** A call that was stored before `providerData` existed has its own metadata, under the name of its library. */
function metadataFor({ provider }: Author, stored: string): SharedV3ProviderMetadata | undefined {
  const metadata = jsonObjectIn(stored) as SharedV3ProviderMetadata | undefined;
  return provider === 'custom' || metadata?.[provider === 'gemini' ? 'google' : provider] ? metadata : undefined;
}
