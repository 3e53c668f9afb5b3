import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/client';
import { messageOf } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import type { Tool } from '../tool.js';
import { describeFailure, outcomeOf } from './failures.js';
import { modelNamesOf } from './names.js';
import { textOf } from './result.js';
import { chosenTools, type NamedServer } from './servers.js';
import { Session } from './session.js';
import type { Target } from './target.js';

const CONNECT_TIMEOUT_MS = 60_000;
/** The turn has its own limit for a call. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** What a connection needs from its worker. The target and the secrets are read again for each session. */
export interface ConnectionHost {
  target(): Target;
  secrets(): Secrets;
  notice(text: string): void;
}

/** One agent's use of one MCP server. It outlasts the server's restarts, by opening a new session when one is lost. */
export class McpConnection {
  /** The tools as they were last listed. Nothing until the server has been reached once. */
  tools: Tool[] | undefined;
  private session: Session | undefined;
  private opening: Promise<Session> | undefined;
  private refreshing: Promise<void> | undefined;
  private readonly closing = new AbortController();

  constructor(
    private readonly server: NamedServer,
    private readonly host: ConnectionHost,
  ) {}

  /** Lists the tools again. Not every server tells of a change, and none tells of a restart. */
  refresh(): Promise<void> {
    this.refreshing ??= this.list().finally(() => (this.refreshing = undefined));
    return this.refreshing;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([this.opening]);
    await this.session?.close();
  }

  private async list(): Promise<void> {
    const { session } = this;
    if (session?.isOpen && !this.opening) {
      try {
        return await withDeadline(CONNECT_TIMEOUT_MS, [this.closing.signal], (signal) => this.adopt(session, signal));
      } catch {
        // Servers say in many ways that they have lost a session. If the fault is another, the new session reports it.
        await session.close();
      }
    }
    await this.openSession();
  }

  /** The session that is open, or else a new one. */
  private openSession(): Promise<Session> {
    if (this.session?.isOpen && !this.opening) return Promise.resolve(this.session);
    const opening = (): Promise<Session> =>
      withDeadline(CONNECT_TIMEOUT_MS, [this.closing.signal], (signal) => this.replaceSession(signal));
    this.opening ??= opening().finally(() => (this.opening = undefined));
    return this.opening;
  }

  private async replaceSession(signal: AbortSignal): Promise<Session> {
    const { host } = this;
    // Two copies of a server's program must not run at once.
    await this.session?.close();
    let session: Session | undefined;
    try {
      const env = host.secrets().environment([]);
      session = await Session.open(host.target(), { env, signal, notice: (text) => host.notice(text) });
      await this.adopt(session, signal);
      this.session = session;
      return session;
    } catch (cause) {
      const reason = session?.explain(cause) ?? describeFailure(cause);
      await session?.close();
      throw new Error(reason, { cause });
    }
  }

  /** Takes the session's list of tools, with all of its pages. */
  private async adopt({ client }: Session, signal: AbortSignal): Promise<void> {
    const { config, prefix } = this.server;
    const { tools } = await client.listTools(undefined, { signal });
    const listed = new Map(tools.map((tool) => [tool.name, tool]));
    const chosen = chosenTools(config);
    const lacking = [...(chosen?.keys() ?? [])].filter((name) => !listed.has(name));
    if (lacking.length > 0) {
      const complaint = `it has no tool ${lacking.join(' or ')}; it has ${[...listed.keys()].join(', ')}`;
      // At first this is a mistake in the file. Later, the server has changed and its other tools still work.
      if (!this.tools) throw new Error(complaint);
      this.host.notice(complaint);
    }
    const names = modelNamesOf(prefix, [...listed.keys()]);
    const secrets = this.host.secrets();
    this.tools = [...listed.values()].flatMap((tool) => {
      // A server's own hints that a tool only reads are not trusted.
      const permission = chosen ? chosen.get(tool.name) : config.permission;
      if (!permission || config.disabledTools?.includes(tool.name)) return [];
      if (tool.execution?.taskSupport === 'required') {
        this.host.notice(`its tool ${tool.name} is left out, as Wakeline does not run MCP tasks`);
        return [];
      }
      const repeatable = permission === 'read';
      return {
        name: names.get(tool.name) ?? tool.name,
        // The agent's record in the log has these two.
        description: secrets.redact(tool.description ?? ''),
        parameters: JSON.parse(secrets.redactJson(tool.inputSchema) ?? '{}') as Tool['parameters'],
        permission,
        repeatable,
        run: (input, context) => this.run(tool, input, repeatable, context.signal),
      } satisfies Tool;
    });
  }

  private async run(tool: ListedTool, input: unknown, repeatable: boolean, signal: AbortSignal): Promise<string> {
    const result = await this.call(
      { name: tool.name, arguments: input as Record<string, unknown> },
      repeatable,
      signal,
    );
    const text = textOf(result);
    if (result.isError) throw new Error(text || 'The tool failed, and gave no reason');
    return text;
  }

  /** Sends a call, and once more in a new session if the first surely did not run or is harmless to repeat. */
  private async call(
    request: { name: string; arguments: Record<string, unknown> },
    repeatable: boolean,
    signal: AbortSignal,
  ): Promise<CallToolResult> {
    const server = `The MCP server ${this.server.name}`;
    for (let attempt = 1; ; attempt++) {
      const session = await abortable(this.openSession(), signal).catch((cause: unknown) => {
        throw new Error(`${server} can't be used: ${messageOf(cause)}`, { cause });
      });
      try {
        // Reports of progress are asked for because they keep a proxy from closing a quiet stream.
        return await session.client.callTool(request, { signal, timeout: NO_TIMEOUT_MS, onprogress: () => undefined });
      } catch (cause) {
        signal.throwIfAborted();
        const outcome = outcomeOf(cause);
        const reason = session.explain(cause);
        if (outcome === 'answered') throw new Error(reason, { cause });
        await session.close();
        if (outcome === 'unknown' && !repeatable) {
          const doubt = 'This call may have run, wholly or in part. It was not run again';
          throw new Error(`${server} gave no answer: ${reason}\n${doubt}`, { cause });
        }
        if (attempt > 1) throw new Error(`${server} failed: ${reason}`, { cause });
      }
    }
  }
}
