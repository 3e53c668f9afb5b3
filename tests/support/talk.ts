import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { AgentSummary, ConversationSummary, Message } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { until } from './until.js';

let made = 0;

/** A new conversation, by its id. */
export async function begin(client: Client, input: object = {}): Promise<string> {
  return (await client.conversations.create(`c${++made}`, input)).entity.id;
}

/** Waits until no turn is open, and until the view has all of it. */
export function idle(client: Client, id: string, timeoutMs?: number): Promise<ConversationSummary> {
  return until(
    () => client.conversations.get(id).then((found) => (found.state === 'idle' ? found : undefined)),
    timeoutMs,
  );
}

export async function messagesIn(client: Client, id: string): Promise<Message[]> {
  const messages: Message[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page: { items: Message[]; next: string | null } = await client.conversations.messages(id, { cursor });
    messages.push(...page.items);
    cursor = page.next;
  }
  return messages;
}

/** Sends a message, and gives the last one once the conversation is idle. */
export async function say(client: Client, id: string, text: string, more: object = {}): Promise<Message | undefined> {
  await client.conversations.send(id, { text, ...more });
  await idle(client, id);
  return (await client.conversations.messages(id, { newestFirst: true, limit: 1 })).items[0];
}

export function agentIs(client: Client, id: string, state: string): Promise<AgentSummary> {
  return until(() =>
    client.agents.get(`conversation-${id}`).then((agent) => (agent.state === state ? agent : undefined)),
  );
}

export interface ModelCall extends LanguageModelV3CallOptions {
  /** Each message of the prompt, as `role: text`. */
  said: string[];
  text(delta: string): void;
  tool(name: string, input: unknown): void;
  finish(): void;
}

/** An application's own model. It answers "re: " and the message, but keeps any that starts with "hold" for the test. */
export class OwnModel implements LanguageModelV3 {
  readonly specificationVersion = 'v3';
  readonly provider = 'test';
  readonly modelId = 'own';
  readonly supportedUrls = {};
  readonly calls: ModelCall[] = [];
  /** What it gives takes the place of the usual answer: a text, or tools to call. */
  script: ((last: string, call: ModelCall) => string | [tool: string, input: unknown][] | undefined) | undefined;

  doGenerate(): never {
    throw new Error('A turn only streams');
  }

  doStream(options: LanguageModelV3CallOptions): Promise<{ stream: ReadableStream<LanguageModelV3StreamPart> }> {
    const texts = options.prompt.map(({ content }) =>
      typeof content === 'string'
        ? content
        : content
            .map((part) =>
              'text' in part
                ? part.text
                : part.type === 'tool-call'
                  ? `[${part.toolName}]`
                  : 'output' in part && 'value' in part.output
                    ? (part.output.value as string)
                    : '[image]',
            )
            .join('|'),
    );
    const last = texts.at(-1) ?? '';
    const start = (stream: ReadableStreamDefaultController<LanguageModelV3StreamPart>): void => {
      const usage = {
        inputTokens: { total: 60, noCache: 60, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 40, text: 40, reasoning: 0 },
      };
      const call: ModelCall = {
        ...options,
        said: options.prompt.map(({ role }, at) => `${role}: ${texts[at]}`),
        text: (delta) => stream.enqueue({ type: 'text-delta', id: '0', delta }),
        tool: (toolName, input) =>
          stream.enqueue({ type: 'tool-call', toolCallId: 'same', toolName, input: JSON.stringify(input) }),
        finish() {
          stream.enqueue({ type: 'finish', usage, finishReason: { unified: 'stop', raw: 'stop' } });
          stream.close();
        },
      };
      this.calls.push(call);
      if (last.startsWith('throw')) throw new Error('the model broke');
      if (last.startsWith('hold')) return;
      const reply = this.script?.(last, call) ?? `re: ${last}`;
      if (typeof reply === 'string') call.text(reply);
      else for (const [name, input] of reply) call.tool(name, input);
      call.finish();
    };
    return Promise.resolve().then(() => ({ stream: new ReadableStream({ start }) }));
  }

  /** Waits for the call that answers this message. */
  asked(text: string, nth = 0): Promise<ModelCall> {
    return until(() => this.calls.filter(({ said }) => said.at(-1) === `user: ${text}`)[nth]);
  }
}
