import { Name, quote, validate } from '@wakeline/domain';
import { z } from 'zod';
import { objectsIn, optional, OutputLimit, ReplyCount, TypedObjects, type JsonObject, type MeteredApi } from './api.js';

/** `n_predict` is llama.cpp's own limit, which wins over the other two. */
const LIMIT_FIELDS = ['max_completion_tokens', 'max_tokens', 'n_predict'] as const;
const CLIENT_TOOL_TYPES = ['function', 'custom'];
const FILE_PART_TYPES = ['file', 'input_audio', 'audio_url', 'video_url'];
/** These models refuse `max_tokens`, wherever they are served. Many other servers ignore `max_completion_tokens`. */
const REASONING_MODEL = /^(gpt-[5-9]|o\d)/;
const SEARCHING_MODEL = /-search|:online$/;

const Request = z.object({
  model: Name,
  service_tier: optional(z.string()),
  max_completion_tokens: OutputLimit,
  max_tokens: OutputLimit,
  n_predict: OutputLimit,
  n: ReplyCount,
  best_of: ReplyCount,
  tools: TypedObjects,
});

/** OpenAI's Chat Completions API, which most other servers speak too. */
export const openAiChat: MeteredApi = {
  operation: 'chat',
  usageFormat: { provider: 'openai', flavor: 'chat', field: 'usage' },

  readRequest(body) {
    const request = validate(Request, body);
    // A server may obey any of the limits that a request has, so only the highest is a bound.
    const limits = LIMIT_FIELDS.filter((field) => isSet(body[field])).map((field) => request[field] ?? Infinity);
    const outputLimit = Math.max(...limits);
    return {
      model: request.model,
      serviceTier: request.service_tier,
      messagesField: 'messages',
      outputLimit: Number.isFinite(outputLimit) ? outputLimit : undefined,
      replies: Math.max(request.n ?? 1, request.best_of ?? 1),
      unbounded: unboundedPartOf(request, body),
    };
  },

  mediaOf({ type }) {
    if (type === 'image_url') return 'image';
    return FILE_PART_TYPES.includes(String(type)) ? 'file' : undefined;
  },

  mayIgnoreLimit: (body, upstream) => needsMaxTokens(body, upstream) && !isSet(body.max_tokens),

  withOutputLimit(body, limit, upstream) {
    const givenFields = LIMIT_FIELDS.filter((field) => isSet(body[field]));
    const limited = { ...body, ...Object.fromEntries(givenFields.map((field) => [field, limit])) };
    // Some servers refuse a request that has both fields.
    if (needsMaxTokens(body, upstream)) return { ...limited, max_completion_tokens: undefined, max_tokens: limit };
    return isSet(body.max_tokens) ? limited : { ...limited, max_completion_tokens: limit };
  },

  streamUsage: {
    request(body) {
      const [options] = objectsIn(body.stream_options);
      if (!body.stream || options?.include_usage === true) return undefined;
      return { ...body, stream_options: { ...options, include_usage: true } };
    },
    hideIn({ usage, ...event }) {
      const hasOnlyUsage = isSet(usage) && objectsIn(event.choices).length === 0;
      return hasOnlyUsage ? undefined : event;
    },
  },

  readReply(data, digest) {
    digest.identify(data.id, data.model);
    for (const choice of objectsIn(data.choices)) {
      const [message = {}] = objectsIn(choice.delta ?? choice.message);
      digest.addReasoning(message.reasoning_content ?? message.reasoning);
      digest.addText(message.content ?? message.refusal);
      for (const call of objectsIn(message.tool_calls).flatMap((call) => objectsIn(call.function ?? call.custom))) {
        digest.addToolCall(call.name);
        digest.addText(call.arguments ?? call.input);
      }
      digest.finish(choice.finish_reason);
    }
    digest.setUsage(data.usage);
    digest.fail(data.error);
  },
};

function needsMaxTokens({ model }: JsonObject, { isOpenAi }: { isOpenAi: boolean }): boolean {
  return !isOpenAi && !REASONING_MODEL.test(String(model));
}

function isSet(value: unknown): boolean {
  return value !== undefined && value !== null;
}

function unboundedPartOf({ model, tools = [] }: z.output<typeof Request>, body: JsonObject): string | undefined {
  const hostedTool = tools.find(({ type = 'function' }) => !CLIENT_TOOL_TYPES.includes(type));
  if (hostedTool) return `the hosted tool ${quote(hostedTool.type ?? '')}`;
  if (SEARCHING_MODEL.test(model)) return 'a model that searches the web';
  // `plugins` and `models` are OpenRouter's. With `models` it may call any other model in place of the priced one.
  return ['web_search_options', 'prediction', 'plugins', 'models'].find((field) => isSet(body[field]));
}
