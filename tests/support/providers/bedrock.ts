import { crc32 } from 'node:zlib';
import { claudeFaults, messageFaults, signThinking, thoughtsIn } from './claude.js';
import type { ClaudeBlock, ClaudeRequest } from './claude.js';
import { claudeSchemaFaults } from './schemas.js';
import { bearer, hasCall, message, type Block, type Ending, type Wire } from './wire.js';

interface Content {
  text?: string;
  image?: { format: string; source: { bytes: string } };
  toolUse?: { toolUseId: string };
  toolResult?: { toolUseId: string };
  reasoningContent?: { reasoningText: { text: string; signature: string } };
  cachePoint?: object;
}

interface Body {
  model: string;
  system?: Content[];
  messages: { role: string; content: Content[] }[];
  inferenceConfig?: { temperature?: number; maxTokens?: number };
  toolConfig?: { tools: { toolSpec: { name: string; inputSchema: { json: object } } }[]; toolChoice?: object };
  additionalModelRequestFields?: Pick<ClaudeRequest, 'thinking' | 'output_config'> & {
    anthropic_beta?: string[];
    reasoning_effort?: string;
    reasoningConfig?: { maxReasoningEffort: string };
  };
}

/** Claude's limit of output tokens for a request that sets none. */
const DEFAULT_MAX_TOKENS = 4096;
const STOP_REASONS = { length: 'max_tokens', 'content-filter': 'content_filtered' };
/** An Authorization header of AWS Signature Version 4. Its group is the access key's id. */
const SIGV4_AUTHORIZATION =
  /^AWS4-HMAC-SHA256 Credential=([^/]+)\/\d{8}\/[\w-]+\/bedrock\/aws4_request, SignedHeaders=\S+, Signature=[0-9a-f]{64}$/;
/** In AWS's event stream: the type code of a header whose value is a string. */
const STRING_HEADER = 7;
/** The two lengths and the two checksums of a frame. */
const FRAME_OVERHEAD_BYTES = 16;
const EXCEPTIONS: Record<number, string> = {
  400: 'validationException',
  429: 'throttlingException',
  503: 'serviceUnavailableException',
};

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** A message of AWS's event stream: two lengths and their checksum, headers, payload, and a checksum of it all. */
function frame(kind: 'event' | 'exception', type: string, payload: object): Buffer {
  const fields = { ':message-type': kind, [`:${kind}-type`]: type, ':content-type': 'application/json' };
  const headers = Buffer.concat(
    Object.entries(fields).flatMap(([name, value]) => [
      Buffer.of(name.length),
      Buffer.from(name),
      Buffer.of(STRING_HEADER, 0, value.length),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([uint32(FRAME_OVERHEAD_BYTES + headers.length + body.length), uint32(headers.length)]);
  const checked = Buffer.concat([lengths, uint32(crc32(lengths)), headers, body]);
  return Buffer.concat([checked, uint32(crc32(checked))]);
}

function blockDelta({ index }: Block, delta: object): Buffer {
  return frame('event', 'contentBlockDelta', { contentBlockIndex: index, delta });
}

function claudeBlocks(contents: Content[] = []): ClaudeBlock[] {
  return contents.flatMap(({ cachePoint, ...content }, at) => {
    if (cachePoint) return [];
    const { text: thinking, signature } = content.reasoningContent?.reasoningText ?? {};
    const type = content.reasoningContent ? 'thinking' : (Object.keys(content)[0] ?? '');
    const ids = { id: content.toolUse?.toolUseId, tool_use_id: content.toolResult?.toolUseId };
    return { ...content, ...ids, type, thinking, signature, cache_control: contents[at + 1]?.cachePoint };
  });
}

/** Translates a request to Anthropic's own format, so that the rules in `claude.ts` can check it. */
function claudeRequest({ model, inferenceConfig, toolConfig, ...body }: Body): ClaudeRequest {
  return {
    ...body.additionalModelRequestFields,
    model,
    system: claudeBlocks(body.system),
    messages: body.messages.map(({ role, content }) => ({ role, content: claudeBlocks(content) })),
    tools: toolConfig?.tools,
    tool_choice: toolConfig?.toolChoice && { type: Object.keys(toolConfig.toolChoice)[0] ?? '' },
    temperature: inferenceConfig?.temperature,
    max_tokens: inferenceConfig?.maxTokens ?? DEFAULT_MAX_TOKENS,
  };
}

/** The JSON schema that the reply must follow: either the output format, or the input of a tool named `json`. */
function responseSchemaOf({ additionalModelRequestFields: fields, toolConfig }: Body): object | undefined {
  const tool = toolConfig?.tools.find(({ toolSpec }) => toolSpec.name === 'json');
  return fields?.output_config?.format?.schema ?? tool?.toolSpec.inputSchema.json;
}

function effortOf({ additionalModelRequestFields: fields = {} }: Body): string | number | undefined {
  const ofClaude = fields.output_config?.effort ?? fields.thinking?.budget_tokens;
  return ofClaude ?? fields.reasoning_effort ?? fields.reasoningConfig?.maxReasoningEffort;
}

function* faults(body: Body): Generator<string> {
  const { model, messages, additionalModelRequestFields: fields = {} } = body;
  const contents = [...(body.system ?? []), ...messages.flatMap(({ content }) => content)];
  if (messages.some(({ role }, at) => role === messages[at - 1]?.role)) {
    yield 'A conversation must alternate between user and assistant roles';
  }
  if (!body.toolConfig && contents.some(({ toolUse }) => toolUse)) {
    yield 'The toolConfig field must be defined when using toolUse and toolResult content blocks';
  }
  if (/llama|claude-3-haiku/.test(model) && contents.some(({ cachePoint }) => cachePoint)) {
    yield 'You invoked an unsupported model or your request did not allow prompt caching';
  }
  if (/llama/.test(model)) {
    if (Object.keys(fields).length > 0) yield 'Malformed input request: extraneous key is not permitted';
    if ((body.inferenceConfig?.maxTokens ?? 0) > 8192) {
      yield 'The maximum tokens you requested exceeds the model limit of 8192. Try again with a lower value';
    }
  }
  if (!/claude/.test(model)) {
    yield* messageFaults(claudeRequest(body));
    return;
  }
  yield* claudeFaults(claudeRequest(body), { name: 'bedrock', betas: fields.anthropic_beta ?? [] });
  yield* claudeSchemaFaults(fields.output_config?.format?.schema);
}

function stopReasonOf(reason: Ending['reason'], blocks: Block[]): string {
  if (reason) return STOP_REASONS[reason];
  return hasCall(blocks) ? 'tool_use' : 'end_turn';
}

/** Amazon Bedrock's ConverseStream API, as the mock provider serves it. */
export const bedrock: Wire<Body> = {
  base: '',
  route: /^\/model\/([^/]+)\/converse-stream$/,
  contentType: 'application/vnd.amazon.eventstream',
  env: (url, key) => ({
    WAKELINE_BEDROCK_URL: url,
    AWS_ACCESS_KEY_ID: key,
    AWS_SECRET_ACCESS_KEY: `secret-of-${key}`,
    AWS_REGION: 'eu-west-1',
    // Blank, so that a child process doesn't inherit the developer's own.
    AWS_SESSION_TOKEN: '',
    AWS_BEARER_TOKEN_BEDROCK: '',
  }),
  keyOf: (headers) => SIGV4_AUTHORIZATION.exec(headers.authorization ?? '')?.[1] ?? bearer(headers),
  read: (body) => ({
    model: body.model,
    messages: [
      ...(body.system?.length ? [message('system', body.system)] : []),
      ...body.messages.map(({ role, content }) => message(role, content)),
    ],
    images: body.messages
      .flatMap(({ content }) => content)
      .flatMap(({ image }) => (image ? [{ mediaType: `image/${image.format}`, data: image.source.bytes }] : [])),
    temperature: body.inferenceConfig?.temperature,
    maxOutputTokens: body.inferenceConfig?.maxTokens,
    thoughts: thoughtsIn(claudeRequest(body)),
    effort: effortOf(body),
    responseFormat: responseSchemaOf(body) && { type: 'json', schema: responseSchemaOf(body) },
  }),
  faults,
  badKey: [403, 'The security token included in the request is invalid'],
  noCredit: [
    400,
    'Model access is denied due to INVALID_PAYMENT_INSTRUMENT: A valid payment instrument must be provided',
  ],
  error: (_, text) => ({ message: text }),
  open: () => [frame('event', 'messageStart', { role: 'assistant' })],
  // Bedrock has no ping. A model that hides its thinking sends empty reasoning.
  ping: frame('event', 'contentBlockDelta', { contentBlockIndex: 0, delta: { reasoningContent: { text: '' } } }),
  start({ type, index, id, name }) {
    const start = { toolUse: { toolUseId: `tooluse_${id}`, name } };
    return type === 'call' ? [frame('event', 'contentBlockStart', { contentBlockIndex: index, start })] : [];
  },
  delta(block, text) {
    const deltas = { text: { text }, thinking: { reasoningContent: { text } }, call: { toolUse: { input: text } } };
    return [blockDelta(block, deltas[block.type])];
  },
  stop(block, body) {
    const stop = frame('event', 'contentBlockStop', { contentBlockIndex: block.index });
    if (block.type !== 'thinking') return [stop];
    const signature = signThinking(block.content, claudeRequest(body), 'bedrock');
    return [blockDelta(block, { reasoningContent: { signature } }), stop];
  },
  fail: (status, text) => frame('exception', EXCEPTIONS[status] ?? 'internalServerException', { message: text }),
  finish: ({ reason, ...usage }, _, blocks) => [
    frame('event', 'messageStop', { stopReason: stopReasonOf(reason, blocks) }),
    frame('event', 'metadata', { usage: { ...usage, totalTokens: usage.inputTokens + usage.outputTokens } }),
  ],
};
