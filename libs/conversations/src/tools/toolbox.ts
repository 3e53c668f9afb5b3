import { CONVERSATION_LIMITS, messageOf, shorten, type McpTools, type Permission } from '@wakeline/domain';
import { abortable, withDeadline, type Client } from '@wakeline/sdk';
import { AgentError } from '@wakeline/worker';
import { createFileTools, createMessageTools, createProgramTool } from './built-in-tools.js';
import { allowedToolsOf, type ConfiguredServer } from './mcp/config/servers.js';
import type { McpConnection } from './mcp/connection.js';
import type { ToolSettings } from './tool-settings.js';
import type { Tool } from './tool.js';

/** How long a turn waits for a server's newer list of tools, before it continues with the list that it has. */
const REFRESH_TIMEOUT_MS = 5000;

/**
 * The tools of one conversation's agent: the built-in tools, and the tools of its own connections to MCP servers. A
 * server is started or contacted at the first turn that has the permission to use it. Closing the toolbox closes all
 * connections.
 */
export class Toolbox {
  private builtInTools: Tool[] | undefined;
  private readonly connectionsByServer = new Map<string, McpConnection>();
  /** The servers' tools at the last refresh, for detecting a change. */
  private lastServerToolsJson = '[]';
  private readonly closing = new AbortController();

  constructor(
    readonly settings: ToolSettings,
    private readonly client: Client,
    private readonly conversation: { id: string; owner: string },
  ) {}

  /**
   * Lists the built-in tools and the connected servers' tools. If permissions are given, only the tools that they
   * allow.
   */
  listTools(permissions?: readonly Permission[]): Tool[] {
    if (permissions?.length === 0) return [];

    this.builtInTools ??= this.createBuiltInTools();
    const tools = [...this.builtInTools, ...this.listServerTools()];
    return permissions ? tools.filter(({ permission }) => permissions.includes(permission)) : tools;
  }

  /** The names of the connected servers' tools by permission, in an order that is the same on every worker. */
  listMcpToolNames(): McpTools {
    const sortedTools = this.listServerTools().sort((a, b) => (a.name < b.name ? -1 : 1));
    const namesByPermission: McpTools = {};
    for (const { name, permission } of sortedTools) {
      namesByPermission[permission] ??= [];
      const names = namesByPermission[permission];
      if (names.length < CONVERSATION_LIMITS.mcpTools) names.push(name);
    }
    return namesByPermission;
  }

  /**
   * Connects to each server that has tools for these permissions, and lists its tools again. Returns whether any
   * server's tool has changed since the last time.
   */
  async refreshServerTools(permissions: readonly Permission[]): Promise<boolean> {
    const usableServers = this.settings.servers.filter((server) =>
      permissionsOf(server).some((permission) => permissions.includes(permission)),
    );
    await Promise.all(usableServers.map((server) => this.refreshServer(server)));

    const previousJson = this.lastServerToolsJson;
    this.lastServerToolsJson = JSON.stringify(this.listServerTools());
    return this.lastServerToolsJson !== previousJson;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([...this.connectionsByServer.values()].map((connection) => connection.close()));
  }

  private createBuiltInTools(): Tool[] {
    const { settings, conversation } = this;
    const { programs } = settings.file;
    const workspace = settings.workspaceOf(conversation.id);

    const tools = workspace ? createFileTools(workspace) : [];
    if (workspace && programs.length > 0) {
      tools.push(createProgramTool(workspace, programs, () => settings.readSecrets()));
    }
    tools.push(...createMessageTools(this.client, conversation));
    return tools;
  }

  private listServerTools(): Tool[] {
    return this.settings.servers.flatMap(({ name }) => this.connectionsByServer.get(name)?.tools ?? []);
  }

  /**
   * A server that has never worked fails the turn. A server that has worked before only causes a warning: its tools
   * stay on offer, and each call to one of them tries the server again.
   */
  private async refreshServer(server: ConfiguredServer): Promise<void> {
    let hasWorkedBefore = false;
    try {
      const connection = await this.getOrCreateConnection(server);
      hasWorkedBefore = connection.tools !== undefined;
      const timeoutMs = hasWorkedBefore ? REFRESH_TIMEOUT_MS : Infinity;
      await withDeadline(timeoutMs, [], (signal) => abortable(connection.refreshTools(), signal));
    } catch (error) {
      const reason = this.settings.readSecrets().redact(messageOf(error));
      const message = `The MCP server ${server.name} can't be used: ${reason}`;
      if (!hasWorkedBefore) throw new AgentError('INITIALIZATION_FAILED', message);
      if (!this.closing.signal.aborted) this.settings.warnOnce(shorten(message));
    }
  }

  private async getOrCreateConnection(server: ConfiguredServer): Promise<McpConnection> {
    const { settings } = this;
    const { signal } = this.closing;

    // The MCP library is loaded only by a worker that uses a server. The toolbox may be closed during either wait, and
    // must then create neither a workspace nor a connection that nothing would close.
    const { McpConnection } = await import('./mcp/connection.js');
    signal.throwIfAborted();
    const workspaceDir = await settings.workspaceOf(this.conversation.id)?.ensureExists();
    signal.throwIfAborted();

    const existing = this.connectionsByServer.get(server.name);
    if (existing) return existing;

    const connection = new McpConnection(server, {
      resolveTarget: () => settings.targetOf(server, workspaceDir),
      readSecrets: () => settings.readSecrets(),
      warn: (text) => settings.warnOnce(`The MCP server ${server.name}: ${settings.readSecrets().redact(text)}`),
    });
    this.connectionsByServer.set(server.name, connection);
    return connection;
  }
}

/** The permissions that a server's tools need, according to the tools file. */
function permissionsOf({ config }: ConfiguredServer): Permission[] {
  const allowedTools = allowedToolsOf(config);
  return allowedTools ? [...allowedTools.values()] : [config.permission];
}
