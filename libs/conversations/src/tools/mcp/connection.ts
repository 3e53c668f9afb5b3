import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/client';
import { messageOf, type Permission } from '@wakeline/domain';
import { abortable, withDeadline } from '@wakeline/sdk';
import type { Secrets } from '@wakeline/worker';
import type { Tool } from '../tool.js';
import { allowedToolsOf, type ConfiguredServer } from './config/servers.js';
import type { ServerTarget } from './config/target.js';
import { callOutcomeOf, describeError } from './errors.js';
import { openSession } from './open-session.js';
import { textOfResult } from './result-text.js';
import type { McpSession } from './session.js';
import { assignToolNames } from './tool-names.js';

const CONNECT_TIMEOUT_MS = 60_000;
/**
 * The longest time that a timer takes. It turns off the library's timeout, because the turn sets its own for each call.
 */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** What a connection needs from its worker. The target and the secrets are read again for each session. */
export interface ConnectionDependencies {
  resolveTarget(): ServerTarget;
  readSecrets(): Secrets;
  warn(text: string): void;
}

/**
 * One agent's connection to one MCP server, which presents the server's tools as Wakeline's `Tool`s. The connection
 * outlasts the server's restarts, by opening a new session whenever the last session is lost.
 */
export class McpConnection {
  /** The tools as they were last listed. Undefined until the server has been reached once. */
  tools: Tool[] | undefined;
  private session: McpSession | undefined;
  // While a session is being opened or the tools are being listed, other callers share that work.
  private pendingSession: Promise<McpSession> | undefined;
  private pendingRefresh: Promise<void> | undefined;
  private readonly closing = new AbortController();

  constructor(
    private readonly server: ConfiguredServer,
    private readonly dependencies: ConnectionDependencies,
  ) {}

  /**
   * Lists the tools again. Callers must poll, because not every server reports a change, and none reports a restart.
   */
  refreshTools(): Promise<void> {
    this.pendingRefresh ??= this.loadToolsOrReconnect().finally(() => {
      this.pendingRefresh = undefined;
    });
    return this.pendingRefresh;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([this.pendingSession]);
    await this.session?.close();
  }

  private async loadToolsOrReconnect(): Promise<void> {
    const { session } = this;
    if (session?.isOpen && !this.pendingSession) {
      try {
        await this.withConnectTimeout((signal) => this.loadTools(session, signal));
        return;
      } catch {
        // Servers report a lost session in many ways. If the error has another cause, the new session reports it.
        await session.close();
      }
    }
    // Opening a session also loads its tools.
    await this.ensureSession();
  }

  /** Returns the open session, or else opens a new session. */
  private ensureSession(): Promise<McpSession> {
    if (this.session?.isOpen && !this.pendingSession) return Promise.resolve(this.session);

    this.pendingSession ??= this.withConnectTimeout((signal) => this.replaceSession(signal)).finally(() => {
      this.pendingSession = undefined;
    });
    return this.pendingSession;
  }

  private withConnectTimeout<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return withDeadline(CONNECT_TIMEOUT_MS, [this.closing.signal], work);
  }

  private async replaceSession(signal: AbortSignal): Promise<McpSession> {
    const { dependencies } = this;
    // Two copies of a server's program must not run at once.
    await this.session?.close();

    let session: McpSession | undefined;
    try {
      // A server's program inherits none of the worker's secrets. It gets only those that the tools file gives it.
      const env = dependencies.readSecrets().programEnvironment([]);
      const target = dependencies.resolveTarget();
      session = await openSession(target, { env, signal, warn: (text) => dependencies.warn(text) });
      await this.loadTools(session, signal);
      this.session = session;
      return session;
    } catch (cause) {
      const reason = session?.explainError(cause) ?? describeError(cause);
      await session?.close();
      throw new Error(reason, { cause });
    }
  }

  /** Reads all pages of the session's list of tools, and keeps the tools that the tools file allows. */
  private async loadTools({ client }: McpSession, signal: AbortSignal): Promise<void> {
    const { config, prefix } = this.server;
    const { tools } = await client.listTools(undefined, { signal });
    const listedByName = new Map(tools.map((tool) => [tool.name, tool]));
    const listedNames = [...listedByName.keys()];
    const allowedTools = allowedToolsOf(config);
    if (allowedTools) this.reportMissingTools([...allowedTools.keys()], listedNames);

    const namesForModel = assignToolNames(prefix, listedNames);
    const secrets = this.dependencies.readSecrets();
    this.tools = [...listedByName.values()].flatMap((listed) => {
      // Only the tools file sets a permission. A server's own hint that a tool only reads is not trusted.
      const permission = allowedTools ? allowedTools.get(listed.name) : config.permission;
      if (!permission || config.disabledTools?.includes(listed.name)) return [];
      if (listed.execution?.taskSupport === 'required') {
        this.dependencies.warn(`its tool ${listed.name} is left out, as Wakeline does not run MCP tasks`);
        return [];
      }
      return this.createTool(listed, namesForModel.get(listed.name) ?? listed.name, permission, secrets);
    });
  }

  /** Throws or warns if the tools file names a tool that the server does not list. */
  private reportMissingTools(allowedNames: string[], listedNames: string[]): void {
    const missingNames = allowedNames.filter((name) => !listedNames.includes(name));
    if (missingNames.length === 0) return;

    // At the first listing this is a mistake in the file. Later, the server has changed and its other tools still work.
    const problem = `it has no tool ${missingNames.join(' or ')}; it has ${listedNames.join(', ')}`;
    if (!this.tools) throw new Error(problem);
    this.dependencies.warn(problem);
  }

  private createTool(listed: ListedTool, nameForModel: string, permission: Permission, secrets: Secrets): Tool {
    const isIdempotent = permission === 'read';
    return {
      name: nameForModel,
      // The description and the parameters are redacted because they are stored in the log, in the agent's
      // capabilities.
      description: secrets.redact(listed.description ?? ''),
      parameters: JSON.parse(secrets.redactJson(listed.inputSchema) ?? '{}') as Tool['parameters'],
      permission,
      isIdempotent,
      run: async (input, { signal }) => {
        const request = { name: listed.name, arguments: input as Record<string, unknown> };
        const result = await this.callTool(request, isIdempotent, signal);
        const text = textOfResult(result);
        if (result.isError) throw new Error(text || 'The tool failed, and gave no reason');
        return text;
      },
    };
  }

  /**
   * Sends a tool call. It is sent once more, in a new session, if it surely did not run or is harmless to run again.
   */
  private async callTool(
    request: { name: string; arguments: Record<string, unknown> },
    isIdempotent: boolean,
    signal: AbortSignal,
  ): Promise<CallToolResult> {
    const subject = `The MCP server ${this.server.name}`;
    for (let attempt = 1; ; attempt++) {
      const session = await abortable(this.ensureSession(), signal).catch((cause: unknown) => {
        throw new Error(`${subject} can't be used: ${messageOf(cause)}`, { cause });
      });

      try {
        // Reports of progress are requested only because they keep a proxy from closing a quiet stream.
        return await session.client.callTool(request, { signal, timeout: MAX_TIMER_MS, onprogress: () => undefined });
      } catch (cause) {
        signal.throwIfAborted();
        const outcome = callOutcomeOf(cause);
        const reason = session.explainError(cause);
        if (outcome === 'answered') throw new Error(reason, { cause });

        await session.close();
        if (outcome === 'may-have-run' && !isIdempotent) {
          const caution = 'This call may have run, wholly or in part. It was not run again';
          throw new Error(`${subject} gave no answer: ${reason}\n${caution}`, { cause });
        }
        if (attempt > 1) throw new Error(`${subject} failed: ${reason}`, { cause });
      }
    }
  }
}
