import type { IncomingHttpHeaders } from 'node:http';

/** How a reply ends. */
export interface Ending {
  inputTokens: number;
  outputTokens: number;
  /** Why the reply was truncated, if it was. */
  reason?: 'length' | 'content-filter' | undefined;
}

/** One part of a reply: reasoning, text or a tool call. */
export interface Block {
  type: 'thinking' | 'text' | 'call';
  index: number;
  /** Nine letters and digits, which no other block has. */
  id: string;
  /** The block's text so far. For a call, the JSON text of the input. */
  content: string;
  /** For a call, the tool. */
  name?: string | undefined;
  /** Whether the block is a call whose input was truncated. */
  cut?: boolean | undefined;
  /** What the model thought earlier in this reply, if it thought. */
  afterThinking: string | undefined;
  /** How many calls came before it in this reply. */
  callsBefore: number;
}

export interface SeenMessage {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
}

/** What a request asks for, whichever provider's format it came in. */
export interface ParsedRequest {
  model: string;
  messages: SeenMessage[];
  images: { mediaType: string; data: string }[];
  temperature: number | undefined;
  maxOutputTokens: number | undefined;
  /** The earlier reasoning that the request sends back, in the clear or inside signatures. */
  thoughts: string[];
  /** A level of reasoning, or a budget of tokens for it. */
  effort: string | number | undefined;
  responseFormat: { type: 'json'; schema: object | undefined } | undefined;
}

export type Frame = string | Buffer;

/**
 * One provider's wire format, which `ProviderServer` uses to read requests and to stream replies. A body always has
 * `model`, even if the provider takes the model from the path.
 */
export interface Wire<Body = never> {
  /** The path of its base address. */
  base: string;
  /** The path of a streamed request. Its group, if any, is the model. */
  route: RegExp;
  contentType: string;
  /** The variables that give a worker this address and key. */
  env(url: string, key: string): Record<string, string>;
  keyOf(headers: IncomingHttpHeaders): string | undefined;
  read(body: Body): ParsedRequest;
  /** The reasons for which the real service would answer 400. Rules for one model apply if the request names it. */
  faults(body: Body, headers: IncomingHttpHeaders): Iterable<string>;
  /** The status and the message with which the provider refuses a key. */
  badKey: [number, string];
  /** The status and the message with which the provider refuses an account that can't pay. */
  noCredit: [number, string];
  /** The body of an error response. */
  error(status: number, message: string): object;
  /** The body of a 429, for a provider that puts the delay there and not in Retry-After. */
  rateLimited?(seconds: number): object;
  /** The frames that begin a reply. */
  open(): Frame[];
  /** A frame with no content, which keeps the connection alive. */
  ping: Frame;
  start(block: Block, body: Body): Frame[];
  delta(block: Block, delta: string, body: Body): Frame[];
  stop(block: Block, body: Body): Frame[];
  /** An error after the status has been sent. */
  fail(status: number, message: string): Frame;
  finish(ending: Ending, body: Body, blocks: Block[]): Frame[];
}

const ROLES: Record<string, string> = { model: 'assistant', developer: 'system' };

/** One server-sent event. */
export function sse(data: object, event?: string): string {
  return `${event ? `event: ${event}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

/** A message in any provider's format, as a role and a text. */
export function message(role: string, content: string | { text?: string }[] | null = ''): SeenMessage {
  const text = typeof content === 'string' ? content : (content ?? []).flatMap((part) => part.text ?? []).join('\n');
  return { role: (ROLES[role] ?? role) as SeenMessage['role'], text };
}

export function imageIn(dataUrl = ''): ParsedRequest['images'] {
  const [, mediaType, data] = /^data:(.+?);base64,(.*)$/.exec(dataUrl) ?? [];
  return mediaType && data ? [{ mediaType, data }] : [];
}

export function hasCall(blocks: Block[]): boolean {
  return blocks.some(({ type }) => type === 'call');
}

export function bearer({ authorization = '' }: IncomingHttpHeaders): string | undefined {
  return /^Bearer (.+)$/.exec(authorization)?.[1];
}
