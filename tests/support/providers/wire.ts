import type { IncomingHttpHeaders } from 'node:http';

export interface Ending {
  inputTokens: number;
  outputTokens: number;
  /** Why the reply was cut short, if it was. */
  reason?: 'length' | 'content-filter' | undefined;
}

/** One stretch of a reply. */
export interface Block {
  type: 'thinking' | 'text' | 'call';
  index: number;
  /** Nine letters and digits, which no other block has. */
  id: string;
  /** Its text so far. For a call, the JSON text of the input. */
  content: string;
  /** For a call, the tool. */
  name?: string | undefined;
  /** Whether it is a call whose input was cut off. */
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
export interface Asked {
  model: string;
  messages: SeenMessage[];
  images: { mediaType: string; data: string }[];
  temperature: number | undefined;
  maxOutputTokens: number | undefined;
  /** The reasoning that it sends back, in the clear or inside signatures. */
  thoughts: string[];
  /** A level of reasoning, or a budget of tokens for it. */
  effort: string | number | undefined;
  responseFormat: { type: 'json'; schema: object | undefined } | undefined;
}

export type Frame = string | Buffer;

/** One provider's format. A body always has `model`, also where the provider has the model in the path. */
export interface Wire<Body = never> {
  /** The path of its base address. */
  base: string;
  /** The path of a streamed request. Its group, if any, is the model. */
  route: RegExp;
  contentType: string;
  env(url: string, key: string): Record<string, string>;
  keyOf(headers: IncomingHttpHeaders): string | undefined;
  read(body: Body): Asked;
  /** The reasons for which the real service would answer 400. Rules for one model apply if the request names it. */
  faults(body: Body, headers: IncomingHttpHeaders): Iterable<string>;
  /** The status and the words with which it refuses a key. */
  badKey: [number, string];
  /** The status and the words with which it refuses an account that can't pay. */
  noCredit: [number, string];
  error(status: number, message: string): object;
  /** The body of a 429, for a provider that puts the delay there and not in Retry-After. */
  rateLimited?(seconds: number): object;
  open(): Frame[];
  /** Bytes that say nothing. */
  ping: Frame;
  start(block: Block, body: Body): Frame[];
  delta(block: Block, delta: string, body: Body): Frame[];
  stop(block: Block, body: Body): Frame[];
  /** An error after the status has been sent. */
  fail(status: number, message: string): Frame;
  finish(ending: Ending, body: Body, blocks: Block[]): Frame[];
}

const ROLES: Record<string, string> = { model: 'assistant', developer: 'system' };

export function sse(data: object, event?: string): string {
  return `${event ? `event: ${event}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

export function message(role: string, content: string | { text?: string }[] | null = ''): SeenMessage {
  const text = typeof content === 'string' ? content : (content ?? []).flatMap((part) => part.text ?? []).join('\n');
  return { role: (ROLES[role] ?? role) as SeenMessage['role'], text };
}

export function imageIn(dataUrl = ''): Asked['images'] {
  const [, mediaType, data] = /^data:(.+?);base64,(.*)$/.exec(dataUrl) ?? [];
  return mediaType && data ? [{ mediaType, data }] : [];
}

export function hasCall(blocks: Block[]): boolean {
  return blocks.some(({ type }) => type === 'call');
}

export function bearer({ authorization = '' }: IncomingHttpHeaders): string | undefined {
  return /^Bearer (.+)$/.exec(authorization)?.[1];
}
