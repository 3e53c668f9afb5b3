import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { AgentSummary, ConversationSummary, Message } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { until } from './until.js';

let conversationCount = 0;

/** Creates a conversation, and returns its id. */
export async function begin(client: Client, input: object = {}): Promise<string> {
  const { entity } = await client.conversations.create(`c${++conversationCount}`, input);
  return entity.id;
}

/** Waits until the view shows that the conversation has no open turn. */
export function idle(client: Client, id: string, timeoutMs?: number): Promise<ConversationSummary> {
  return until(
    () => client.conversations.get(id).then((found) => (found.state === 'idle' ? found : undefined)),
    timeoutMs,
  );
}

/** All of a conversation's messages, oldest first. */
export async function messagesIn(client: Client, id: string): Promise<Message[]> {
  const messages: Message[] = [];
  let cursor: string | null | undefined;
  while (cursor !== null) {
    const page: { items: Message[]; next: string | null } = await client.conversations.messages(id, { cursor });
    messages.push(...page.items);
    cursor = page.next;
  }
  return messages;
}

/** Sends a message, waits until the conversation is idle, and returns its last message. */
export async function say(client: Client, id: string, text: string, more: object = {}): Promise<Message | undefined> {
  await client.conversations.send(id, { text, ...more });
  await idle(client, id);
  return (await client.conversations.messages(id, { newestFirst: true, limit: 1 })).items[0];
}

/** Waits until the agent of the conversation `id` is in the state. */
export function agentIs(client: Client, id: string, state: string): Promise<AgentSummary> {
  return until(() =>
    client.agents.get(`conversation-${id}`).then((agent) => (agent.state === state ? agent : undefined)),
  );
}

/** One request to `OwnModel`, with the functions that stream its reply. */
export interface ModelCall extends LanguageModelV3CallOptions {
  /** Each message of the prompt, as `role: text`. */
  said: string[];
  text(delta: string): void;
  tool(name: string, input: unknown): void;
  finish(): void;
}

type PromptContent = LanguageModelV3CallOptions['prompt'][number]['content'];
type ReplyStream = ReadableStreamDefaultController<LanguageModelV3StreamPart>;

/**
 * A model in the test's own process, given to a worker as an application would give its own. It answers "re: " and the
 * last message. It fails for a message that starts with "throw", and leaves one that starts with "hold" for the test to
 * answer.
 */
export class OwnModel implements LanguageModelV3 {
  readonly specificationVersion = 'v3';
  readonly provider = 'test';
  readonly modelId = 'own';
  readonly supportedUrls = {};
  readonly calls: ModelCall[] = [];
  /** Replaces the usual answer with a text, or with tool calls. If it returns undefined, the usual answer is given. */
  script: ((last: string, call: ModelCall) => string | [tool: string, input: unknown][] | undefined) | undefined;

  doGenerate(): never {
    throw new Error('A turn only streams');
  }

  doStream(options: LanguageModelV3CallOptions): Promise<{ stream: ReadableStream<LanguageModelV3StreamPart> }> {
    const start = (stream: ReplyStream): void => this.answer(modelCallOf(options, stream));
    return Promise.resolve().then(() => ({ stream: new ReadableStream({ start }) }));
  }

  /** Waits for the call that answers this message. */
  asked(text: string, nth = 0): Promise<ModelCall> {
    return until(() => this.calls.filter(({ said }) => said.at(-1) === `user: ${text}`)[nth]);
  }

  private answer(call: ModelCall): void {
    this.calls.push(call);
    const last = textOf(call.prompt.at(-1)?.content ?? '');
    if (last.startsWith('throw')) throw new Error('the model broke');
    if (last.startsWith('hold')) return;

    const reply = this.script?.(last, call) ?? `re: ${last}`;
    if (typeof reply === 'string') {
      call.text(reply);
    } else {
      for (const [name, input] of reply) call.tool(name, input);
    }
    call.finish();
  }
}

function modelCallOf(options: LanguageModelV3CallOptions, stream: ReplyStream): ModelCall {
  const usage = {
    inputTokens: { total: 60, noCache: 60, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 40, text: 40, reasoning: 0 },
  };
  return {
    ...options,
    said: options.prompt.map(({ role, content }) => `${role}: ${textOf(content)}`),
    text: (delta) => stream.enqueue({ type: 'text-delta', id: '0', delta }),
    tool: (toolName, input) =>
      stream.enqueue({ type: 'tool-call', toolCallId: 'same', toolName, input: JSON.stringify(input) }),
    finish() {
      stream.enqueue({ type: 'finish', usage, finishReason: { unified: 'stop', raw: 'stop' } });
      stream.close();
    },
  };
}

/** A prompt's message as one text, with `|` between its parts. */
function textOf(content: PromptContent): string {
  if (typeof content === 'string') return content;
  const parts = content.map((part) => {
    if ('text' in part) return part.text;
    if (part.type === 'tool-call') return `[${part.toolName}]`;
    if ('output' in part && 'value' in part.output) return part.output.value as string;
    return '[image]';
  });
  return parts.join('|');
}
