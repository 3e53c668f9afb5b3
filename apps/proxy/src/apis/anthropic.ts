import { Name, quote, validate } from '@wakeline/domain';
import { z } from 'zod';
import type { ReplyDigest } from '../replies/reply-digest.js';
import { objectsIn, optional, TypedObjects, type JsonObject, type MeteredApi } from './api.js';

/** Anthropic defines these tools, and the client runs them. The provider adds their long definitions to the prompt. */
const DEFINED_CLIENT_TOOL = /^(bash|text_editor|computer|memory)_/;
const DEFINITION_TOKENS = 2048;

const Request = z.object({
  model: Name,
  max_tokens: z.int().min(0),
  thinking: optional(z.object({ budget_tokens: optional(z.int().min(0)) })),
  tools: TypedObjects,
  context_management: optional(z.object({ edits: TypedObjects })),
});

/** Anthropic's Messages API. */
export const anthropicMessages: MeteredApi = {
  operation: 'chat',
  usageFormat: { provider: 'anthropic', flavor: 'default', field: 'usage' },

  readRequest(body) {
    const request = validate(Request, body);
    const definedTools = request.tools?.filter(({ type = '' }) => DEFINED_CLIENT_TOOL.test(type)) ?? [];
    return {
      model: request.model,
      messagesField: 'messages',
      outputLimit: request.max_tokens,
      // The limit must be above the budget for thinking.
      minOutputLimit: (request.thinking?.budget_tokens ?? 0) + 1,
      addedInputTokens: definedTools.length * DEFINITION_TOKENS,
      unbounded: unboundedPartOf(request, body),
    };
  },

  mediaOf({ type, source }) {
    if (type === 'image') return 'image';
    const isTextDocument = objectsIn(source).some((document) => document.type === 'text');
    return type === 'document' && !isTextDocument ? 'file' : undefined;
  },

  withOutputLimit: (body, limit) => ({ ...body, max_tokens: limit }),

  readReply(data, digest) {
    // A stream has the message in its first event, and a whole reply is the message.
    const [message = data] = objectsIn(data.message);
    const [delta = {}] = objectsIn(data.delta);
    digest.identify(message.id, message.model);
    for (const block of objectsIn(message.content)) readBlock(block, digest, { hasInput: true });
    for (const block of objectsIn(data.content_block)) readBlock(block, digest, { hasInput: false });
    digest.addReasoning(delta.thinking);
    digest.addText(delta.text ?? delta.partial_json);
    digest.finish(delta.stop_reason ?? message.stop_reason);
    digest.setUsage(message.usage);
    digest.fail(data.error);
  },
};

function unboundedPartOf(
  { tools = [], context_management: context }: z.output<typeof Request>,
  body: JsonObject,
): string | undefined {
  const hostedTool = tools.find(({ type = 'custom' }) => type !== 'custom' && !DEFINED_CLIENT_TOOL.test(type));
  if (hostedTool) return `the hosted tool ${quote(hostedTool.type ?? '')}`;
  if (context?.edits?.some(({ type = '' }) => type.startsWith('compact'))) return 'compaction';
  // The fast mode has a higher price, which the bundled prices lack.
  if (body.speed === 'fast') return 'the fast mode';
  return ['mcp_servers', 'container', 'fallbacks'].find((field) => [body[field] ?? []].flat().length > 0);
}

function readBlock(block: JsonObject, digest: ReplyDigest, { hasInput }: { hasInput: boolean }): void {
  digest.addText(block.text);
  if (!String(block.type).endsWith('tool_use')) return;
  digest.addToolCall(block.name);
  if (hasInput) digest.addText(JSON.stringify(block.input));
}
