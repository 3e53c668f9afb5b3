import { PassThrough } from 'node:stream';
import { Client, ReadBuffer, serializeMessage, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { CallToolResult, JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { messageOf, type McpServer } from '@wakeline/domain';
import { describeExit, Program, type Exit, type ProgramOptions } from '@wakeline/process';
import { abortable, withDeadline } from '@wakeline/sdk';
import type { Secrets } from '../skills/secrets.js';
import type { Tool } from './tool.js';

const GRACE_MS = 2000;
const CONNECT_MS = 60_000;
/** The turn has its own limit for a call. */
const NEVER_MS = 2 ** 31 - 1;

/** The SDK's own would end only the program, and not what that has started, as `npx` does; and nothing if this process is killed. */
class GroupTransport implements Transport {
  onclose: Transport['onclose'];
  onerror: Transport['onerror'];
  onmessage: Transport['onmessage'];
  exit: Exit | undefined;
  private readonly stdin = new PassThrough();
  private program: Promise<Program> | undefined;

  constructor(
    private readonly command: readonly string[],
    private readonly variables: Pick<ProgramOptions, 'env' | 'ownEnv'>,
  ) {}

  async start(): Promise<void> {
    const buffer = new ReadBuffer();
    const onStdout = (chunk: Buffer): void => {
      try {
        buffer.append(chunk);
        for (let message; (message = buffer.readMessage());) this.onmessage?.(message);
      } catch (error) {
        this.onerror?.(error as Error);
      }
    };
    this.program = Program.start(this.command, { ...this.variables, stdin: this.stdin, onStdout });
    void (await this.program).exited.then((exit) => ((this.exit = exit), this.onclose?.()));
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.stdin.end();
    await (await this.program?.catch(() => undefined))?.stop(GRACE_MS);
  }
}

export interface McpConnection {
  tools: Tool[];
  isOpen(): boolean;
  close(): Promise<void>;
}

/**
 * `{workspace}` in a program's arguments is the conversation's folder. It doesn't run there: Python and npx load code
 * from the folder that they run in, which a model could have written.
 */
export async function connect(
  name: string,
  server: McpServer,
  { workspace, secrets, signal }: { workspace: string | undefined; secrets: Secrets; signal: AbortSignal },
): Promise<McpConnection> {
  const { command = [], url, tokenSecret } = server;
  const lacking = [...(server.secrets ?? []), ...(tokenSecret ? [tokenSecret] : [])].filter((one) => !secrets.has(one));
  if (lacking.length > 0) throw new Error(`the worker lacks ${lacking.join(', ')}`);
  const headers: Record<string, string> = tokenSecret
    ? { authorization: `Bearer ${secrets.pick([tokenSecret])[tokenSecret]?.trim()}` }
    : {};
  const transport = url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers, redirect: 'error' } })
    : new GroupTransport(
        command.map((word) => word.replaceAll('{workspace}', () => workspace ?? '')),
        { env: secrets.environment(server.secrets), ownEnv: server.env },
      );
  const client = new Client({ name: 'wakeline', version: '1' });
  let open = true;
  client.onclose = (): void => void (open = false);
  const close = async (): Promise<void> => {
    if (transport instanceof StreamableHTTPClientTransport)
      await withDeadline(GRACE_MS, [], (limit) => abortable(transport.terminateSession(), limit)).catch(
        () => undefined,
      );
    await Promise.allSettled([client.close(), transport.close()]);
  };
  try {
    const { tools } = await withDeadline(CONNECT_MS, [signal], async (signal) => {
      await client.connect(transport, { signal });
      return client.listTools(undefined, { signal });
    });
    const names = tools.map((tool) => tool.name);
    const unknown = Object.keys(server.tools ?? {}).filter((own) => !names.includes(own));
    if (unknown.length > 0) throw new Error(`it has no tool ${unknown.join(' or ')}; it has ${names.join(', ')}`);
    const toolOf = ({ name: own, description = '', inputSchema: parameters }: (typeof tools)[number]): Tool => {
      // A server's own hints that a tool only reads are not trusted.
      const permission = server.tools?.[own] ?? server.permission;
      return {
        ...{ name: `${name}__${own.replace(/[^\w-]/g, '_')}`.slice(0, 64), description, parameters, permission },
        repeatable: permission === 'read',
        run: async (input, { signal }) =>
          textOf(
            await client.callTool(
              { name: own, arguments: input as Record<string, unknown> },
              { signal, timeout: NEVER_MS },
            ),
          ),
      };
    };
    return {
      tools: tools.filter((tool) => !server.tools || Object.hasOwn(server.tools, tool.name)).map(toolOf),
      isOpen: () => open,
      close,
    };
  } catch (cause) {
    const exit = transport instanceof GroupTransport && transport.exit;
    await close();
    throw new Error(exit ? describeExit(exit) : messageOf(cause), { cause });
  }
}

function textOf({ content, structuredContent, isError }: CallToolResult): string {
  const parts = content.map((part) =>
    part.type === 'text'
      ? part.text
      : part.type === 'resource' && 'text' in part.resource
        ? part.resource.text
        : `[${part.type}, left out]`,
  );
  const text = parts.join('\n') || (JSON.stringify(structuredContent) ?? '');
  if (isError) throw new Error(text);
  return text;
}
