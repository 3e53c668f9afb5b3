import { crc32 } from 'node:zlib';
import { bearer, halves, message, type Wire } from './wire.js';

interface Body {
  system?: { text: string }[];
  messages: { role: string; content: { text?: string; image?: { format: string; source: { bytes: string } } }[] }[];
  inferenceConfig?: { temperature?: number; maxTokens?: number };
}

const SIGNED =
  /^AWS4-HMAC-SHA256 Credential=([^/]+)\/\d{8}\/[\w-]+\/bedrock\/aws4_request, SignedHeaders=\S+, Signature=[0-9a-f]{64}$/;
const STRING_HEADER = 7;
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
  const lengths = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
  const checked = Buffer.concat([lengths, uint32(crc32(lengths)), headers, body]);
  return Buffer.concat([checked, uint32(crc32(checked))]);
}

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
  keyOf: (headers) => SIGNED.exec(headers.authorization ?? '')?.[1] ?? bearer(headers),
  read: (body, model) => ({
    model,
    messages: [
      ...(body.system?.length ? [message('system', body.system)] : []),
      ...body.messages.map(({ role, content }) => message(role, content)),
    ],
    images: body.messages
      .flatMap(({ content }) => content)
      .flatMap(({ image }) => (image ? [{ mediaType: `image/${image.format}`, data: image.source.bytes }] : [])),
    temperature: body.inferenceConfig?.temperature,
    maxOutputTokens: body.inferenceConfig?.maxTokens,
  }),
  badKey: [403, 'The security token included in the request is invalid'],
  error: (_, text) => ({ message: text }),
  open: () => [frame('event', 'messageStart', { role: 'assistant' })],
  text: (text) => frame('event', 'contentBlockDelta', { contentBlockIndex: 0, delta: { text } }),
  call: (name, input) => [
    frame('event', 'contentBlockStop', { contentBlockIndex: 0 }),
    frame('event', 'contentBlockStart', { contentBlockIndex: 1, start: { toolUse: { toolUseId: 'tooluse_1', name } } }),
    ...halves(input).map((part) =>
      frame('event', 'contentBlockDelta', { contentBlockIndex: 1, delta: { toolUse: { input: part } } }),
    ),
  ],
  fail: (status, text) => frame('exception', EXCEPTIONS[status] ?? 'internalServerException', { message: text }),
  finish: (usage, _, called) => [
    frame('event', 'contentBlockStop', { contentBlockIndex: Number(called) }),
    frame('event', 'messageStop', { stopReason: called ? 'tool_use' : 'end_turn' }),
    frame('event', 'metadata', { usage: { ...usage, totalTokens: usage.inputTokens + usage.outputTokens } }),
  ],
};
