import { Name, quote, validate, WakelineError } from '@wakeline/domain';
import { z } from 'zod';
import type { ReplyDigest } from '../replies/reply-digest.js';
import { objectsIn, optional, OutputLimit, TypedObjects, type JsonObject, type MeteredApi } from './api.js';

const MIN_OUTPUT_LIMIT = 16;
const CLIENT_TOOL_TYPES = [
  'function',
  'custom',
  'namespace',
  'local_shell',
  'apply_patch',
  'computer',
  'computer_use_preview',
];
const IMAGE_PART_TYPES = ['input_image', 'computer_screenshot'];
const FILE_PART_TYPES = ['input_file', 'input_audio'];
const FINAL_STATUSES = ['completed', 'incomplete', 'failed'];

const Request = z.object({
  model: Name,
  service_tier: optional(z.string()),
  max_output_tokens: OutputLimit,
  background: optional(z.boolean()),
  tools: TypedObjects,
});

/** OpenAI's Responses API. */
export const openAiResponses: MeteredApi = {
  operation: 'chat',
  usageFormat: { provider: 'openai', flavor: 'responses', field: 'usage' },

  readRequest(body) {
    const request = validate(Request, body);
    if (request.background) {
      throw new WakelineError(
        'validation',
        "A request with `background` can't be metered, since its usage comes later",
      );
    }

    const hostedTool = request.tools?.find((tool) => !runsOnClient(tool));
    const unboundedField = ['prompt', 'context_management'].find((field) => body[field]);
    return {
      model: request.model,
      serviceTier: request.service_tier,
      messagesField: 'input',
      outputLimit: request.max_output_tokens,
      minOutputLimit: MIN_OUTPUT_LIMIT,
      hiddenInput: storedInputOf(body),
      unbounded: hostedTool ? `the hosted tool ${quote(hostedTool.type ?? '')}` : unboundedField,
    };
  },

  mediaOf({ type }) {
    if (IMAGE_PART_TYPES.includes(String(type))) return 'image';
    return FILE_PART_TYPES.includes(String(type)) ? 'file' : undefined;
  },

  withOutputLimit: (body, limit) => ({ ...body, max_output_tokens: limit }),

  readReply(data, digest) {
    const type = typeof data.type === 'string' ? data.type : undefined;
    if (type === undefined) {
      for (const item of objectsIn(data.output)) readItem(item, digest);
      return readResponse(data, data.status ?? 'completed', digest);
    }

    // An item's text is taken from the whole item. Its deltas only serve the estimate for a stream that breaks off.
    if (type.endsWith('.delta')) digest.addPartialText(data.delta);
    if (type === 'response.output_item.done') for (const item of objectsIn(data.item)) readItem(item, digest);
    if (type === 'error') digest.fail(data.error ?? data);
    for (const response of objectsIn(data.response)) readResponse(response, type.replace('response.', ''), digest);
  },
};

function runsOnClient({ type = '', environment, execution }: JsonObject & { type?: string | undefined }): boolean {
  if (type === 'shell') return objectsIn(environment).every((place) => place.type === 'local');
  if (type === 'tool_search') return execution === 'client';
  return CLIENT_TOOL_TYPES.includes(type);
}

/** The provider adds these to the input from its own store, so the request does not show their size. */
function storedInputOf(body: JsonObject): string | undefined {
  const isReference = ({ type, role, id, encrypted_content: content }: JsonObject): boolean =>
    type === 'item_reference' || (id !== undefined && !type && !role) || (type === 'reasoning' && !content);
  if (objectsIn(body.input).some(isReference)) return 'a stored item';
  return ['previous_response_id', 'conversation'].find((field) => body[field]);
}

function readItem(item: JsonObject, digest: ReplyDigest): void {
  if (item.type === 'web_search_call') digest.webSearches++;
  if (String(item.type).endsWith('_call')) {
    digest.addToolCall(item.name ?? item.type);
    digest.addText(item.arguments ?? item.input ?? JSON.stringify(item.action));
  } else if (item.type === 'message') {
    for (const part of objectsIn(item.content)) digest.addText(part.text ?? part.refusal);
  }
}

function readResponse(response: JsonObject, status: unknown, digest: ReplyDigest): void {
  digest.identify(response.id, response.model);
  if (!FINAL_STATUSES.includes(String(status))) return;
  digest.finish(status);
  digest.setUsage(response.usage);
  digest.fail(response.error);
}
