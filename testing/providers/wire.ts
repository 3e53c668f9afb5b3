import type { IncomingHttpHeaders } from 'node:http';

export interface Usage {
  inputTokens: number;
  outputTokens: number;
}

export interface SeenMessage {
  role: 'system' | 'user' | 'assistant';
  text: string;
}

/** What a request asks for, whichever provider's format it came in. */
export interface Asked {
  model: string;
  messages: SeenMessage[];
  images: { mediaType: string; data: string }[];
  temperature: number | undefined;
  maxOutputTokens: number | undefined;
}

export type Frame = string | Buffer;

/** One provider's format. */
export interface Wire<Body = never> {
  /** The path of its base address. */
  base: string;
  /** The path of a streamed request. Its group, if any, is the model. */
  route: RegExp;
  contentType: string;
  env(url: string, key: string): Record<string, string>;
  keyOf(headers: IncomingHttpHeaders): string | undefined;
  read(body: Body, modelInPath: string): Asked;
  /** The status and the words with which it refuses a key. */
  badKey: [number, string];
  error(status: number, message: string): object;
  open(): Frame[];
  text(delta: string): Frame;
  /** The reply's one tool call, with its input in parts where the format has those. */
  call(name: string, input: object): Frame[];
  /** An error after the status has been sent. */
  fail(status: number, message: string): Frame;
  finish(usage: Usage, body: Body, called: boolean): Frame[];
}

export function sse(data: object, event?: string): string {
  return `${event ? `event: ${event}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

export function message(role: string, content: string | { text?: string }[] | null = ''): SeenMessage {
  const text = typeof content === 'string' ? content : (content ?? []).flatMap((part) => part.text ?? []).join('\n');
  return { role: role === 'model' ? 'assistant' : (role as SeenMessage['role']), text };
}

export function halves(input: object): string[] {
  const text = JSON.stringify(input);
  return [text.slice(0, 5), text.slice(5)];
}

export function bearer({ authorization = '' }: IncomingHttpHeaders): string | undefined {
  return /^Bearer (.+)$/.exec(authorization)?.[1];
}
