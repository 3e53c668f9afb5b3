// The rules by which Claude refuses a request. The mocks of Anthropic's API and of Bedrock share them.
import { hash, sign, verify } from './signatures.js';

export interface ClaudeBlock {
  type: string;
  text?: string | undefined;
  thinking?: string | undefined;
  signature?: string | undefined;
  id?: string | undefined;
  tool_use_id?: string | undefined;
  cache_control?: object | undefined;
}

/** A request in the terms of Anthropic's Messages API, whose rules hold for Claude on Bedrock too. */
export interface ClaudeRequest {
  model: string;
  system?: ClaudeBlock[] | undefined;
  messages: { role: string; content: ClaudeBlock[] }[];
  tools?: object[] | undefined;
  tool_choice?: { type: string } | undefined;
  temperature?: number | undefined;
  max_tokens: number;
  thinking?: { type?: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior: string } };
  output_config?: { effort?: string; format?: { schema: object } };
}

/** The service that received a request, and the beta features that the request turned on. */
export interface Platform {
  name: string;
  betas: string[];
}

const EFFORTS = ['low', 'medium', 'high', 'max', 'xhigh'];
// What a model accepts: adaptive thinking, a thinking budget, a temperature (`sampling`), and levels of effort.
const BUDGETED = { adaptive: false, budget: true, sampling: true, bound: false, efforts: [] as string[] };
const ADAPTIVE = { adaptive: true, budget: false, sampling: false, bound: false, efforts: EFFORTS };

/**
 * The first entry that matches a model applies. A `bound` model ties each thinking block to all that came before it.
 */
const MODELS = [
  { id: /(opus|sonnet|haiku)-5-5|fable-5-[12]/, ...ADAPTIVE, bound: true, maxTokens: 128_000 },
  { id: /(opus|sonnet|fable)-5|opus-4-[78]/, ...ADAPTIVE, maxTokens: 128_000 },
  { id: /-4-6/, ...BUDGETED, adaptive: true, efforts: EFFORTS.slice(0, 4), maxTokens: 128_000 },
  { id: /-4-5/, ...BUDGETED, maxTokens: 64_000 },
  { id: /claude-3-haiku/, ...BUDGETED, budget: false, maxTokens: 4096 },
];

/** A hash of all that comes before the message at index `length`. Cache markers may move, so they are left out. */
function prefixOf({ system, tools, messages }: ClaudeRequest, length: number): string {
  const content = [system, tools, messages.slice(0, length)];
  return hash(JSON.stringify(content, (key, value: unknown) => (key === 'cache_control' ? undefined : value)));
}

export function signThinking(thought: string, request: ClaudeRequest, platform: string): string {
  return sign(thought, platform, prefixOf(request, request.messages.length));
}

export function thoughtsIn({ messages }: ClaudeRequest): string[] {
  return messages.flatMap(({ content }) => content.flatMap(({ thinking }) => thinking ?? []));
}

/** The error messages for each rule that the request breaks. */
export function* claudeFaults(request: ClaudeRequest, platform: Platform): Generator<string> {
  yield* messageFaults(request);
  yield* signatureFaults(request, platform);
  yield* parameterFaults(request, platform);
}

export function* messageFaults({ system = [], messages }: ClaudeRequest): Generator<string> {
  if (messages[0]?.role !== 'user') yield 'messages: first message must use the "user" role';
  const blocks = [...system, ...messages.flatMap(({ content }) => content)];
  if (blocks.some(({ text }) => text?.trim() === '')) yield 'text content blocks must contain non-whitespace text';
  if (blocks.filter((block) => block.cache_control).length > 4) yield 'At most 4 blocks may have cache_control';
  const ids = blocks.flatMap(({ id }) => id ?? []);
  if (new Set(ids).size < ids.length) yield '`tool_use` ids must be unique';
  if (ids.some((id) => !/^[\w-]+$/.test(id))) yield "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'";

  for (const [at, { content }] of messages.entries()) {
    if (content.length === 0) yield `messages.${at}: all messages must have non-empty content`;
    if (content.at(-1)?.type === 'thinking') yield `messages.${at}: The final block cannot be \`thinking\``;
    for (const { id, tool_use_id: answeredId } of content) {
      if (id && !messages[at + 1]?.content.some((block) => block.tool_use_id === id)) {
        yield `messages.${at}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}`;
      }
      if (answeredId && !messages[at - 1]?.content.some((block) => block.id === answeredId)) {
        yield `messages.${at}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${answeredId}`;
      }
    }
  }
}

function* signatureFaults(request: ClaudeRequest, platform: Platform): Generator<string> {
  const { model, messages, thinking } = request;
  const checksPrefix =
    MODELS.find(({ id }) => id.test(model))?.bound &&
    thinking?.block_binding?.prefix_mismatch_behavior !== 'drop_block';
  for (const [at, { content }] of messages.entries()) {
    for (const block of content.filter(({ type }) => type === 'thinking')) {
      const signed = verify(block.signature, platform.name);
      const invalid = `messages.${at}: Invalid \`signature\` in \`thinking\` block`;
      if (!signed || signed.thought !== block.thinking) yield invalid;
      else if (checksPrefix && signed.prefix !== prefixOf(request, at)) {
        yield `${invalid}. The block is bound to a different conversation`;
      }
    }
  }

  const lastUserIndex = messages.findLastIndex(
    ({ role, content }) => role === 'user' && !content.some((block) => block.tool_use_id),
  );
  const first = messages[lastUserIndex + 1]?.content[0];
  if (thinking?.type === 'enabled' && first && first.type !== 'thinking') {
    yield `messages.${lastUserIndex + 1}: Expected \`thinking\` or \`redacted_thinking\`, but found \`${first.type}\``;
  }
}

function* parameterFaults(request: ClaudeRequest, { betas }: Platform): Generator<string> {
  const { model, thinking, temperature, max_tokens: limit, output_config: { effort } = {} } = request;
  const forcesTool = ['any', 'tool'].includes(request.tool_choice?.type ?? '');
  if (temperature !== undefined && temperature > 1) yield 'temperature: range: 0..1';
  if (thinking && thinking.type !== 'disabled' && temperature !== undefined && temperature !== 1) {
    yield '`temperature` may only be set to 1 when thinking is enabled';
  }
  if (thinking?.block_binding && !betas.includes('thinking-binding-controls-2026-08-01')) {
    yield 'thinking.block_binding: Extra inputs are not permitted';
  }
  if (thinking?.type === 'enabled') {
    const { budget_tokens: budget = 0 } = thinking;
    if (budget < 1024) yield 'thinking.enabled.budget_tokens: Input should be greater than or equal to 1024';
    if (budget >= limit) yield '`max_tokens` must be greater than `thinking.budget_tokens`';
    if (forcesTool) yield 'Thinking may not be enabled when tool_choice forces tool use';
  }

  const known = MODELS.find(({ id }) => id.test(model));
  if (!known) return;
  const supported = { adaptive: known.adaptive, enabled: known.budget, disabled: !known.bound || /haiku/.test(model) };
  if (thinking?.type && !supported[thinking.type as keyof typeof supported]) {
    yield `"thinking.type.${thinking.type}" is not supported for this model`;
  }
  if (thinking?.block_binding && !known.bound) yield 'thinking.block_binding is not supported for this model';
  if (effort && !known.efforts.includes(effort)) yield `This model does not support the effort level '${effort}'`;
  if (temperature !== undefined && !known.sampling) yield '`temperature` is deprecated for this model';
  if (forcesTool && known.bound && !/haiku/.test(model)) yield 'This model does not support forced tool use';
  if (limit > known.maxTokens) {
    yield `max_tokens: ${limit} > ${known.maxTokens}, which is the maximum allowed number of output tokens for ${model}`;
  }
}
