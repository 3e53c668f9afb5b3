import { CONVERSATION_LIMITS, messageOf, shorten, type McpTools, type Permission } from '@wakeline/domain';
import { abortable, withDeadline, type Client } from '@wakeline/sdk';
import { AgentError } from '@wakeline/worker';
import { fileTools, messageTools, programTool } from './built-in.js';
import type { McpConnection } from './mcp/connection.js';
import { chosenTools, type NamedServer } from './mcp/servers.js';
import type { ToolSettings } from './settings.js';
import type { Tool } from './tool.js';

/** How long a turn waits for a server's newer list of tools, before it goes on with the list that it has. */
const REFRESH_TIMEOUT_MS = 5000;

/** One agent's tools. It starts an MCP server when a turn first may use it, and ends them all when it is closed. */
export class Toolbox {
  private builtIn: Tool[] | undefined;
  private readonly connections = new Map<string, McpConnection>();
  /** The servers' tools, as `connect` last found them. */
  private reported = '[]';
  private readonly closing = new AbortController();

  constructor(
    readonly settings: ToolSettings,
    private readonly client: Client,
    private readonly conversation: { id: string; owner: string },
  ) {}

  /** The built-in tools, and the tools of the servers that are connected. */
  known(permissions?: readonly Permission[]): Tool[] {
    if (permissions?.length === 0) return [];
    const { settings, conversation } = this;
    const workspace = settings.workspaceOf(conversation.id);
    const { programs } = settings.file;
    this.builtIn ??= [
      ...(workspace ? fileTools(workspace) : []),
      ...(workspace && programs.length > 0 ? [programTool(workspace, programs, () => settings.secrets())] : []),
      ...messageTools(this.client, conversation),
    ];
    const all = [...this.builtIn, ...this.serverTools()];
    return all.filter(({ permission }) => permissions?.includes(permission) ?? true);
  }

  /** The tools of the servers that are connected, in an order that is the same on every worker. */
  mcpTools(): McpTools {
    const tools = this.serverTools();
    const names: McpTools = {};
    for (const { name, permission } of tools.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const ofPermission = (names[permission] ??= []);
      if (ofPermission.length < CONVERSATION_LIMITS.mcpTools) ofPermission.push(name);
    }
    return names;
  }

  /** Brings the tools of the servers that these permissions reach up to date. Says whether any tool has changed. */
  async connect(permissions: readonly Permission[]): Promise<boolean> {
    const wanted = this.settings.servers.filter(({ config }) => {
      const needed = [...(chosenTools(config)?.values() ?? [config.permission])];
      return needed.some((permission) => permissions.includes(permission));
    });
    await Promise.all(wanted.map((server) => this.refresh(server)));
    const before = this.reported;
    this.reported = JSON.stringify(this.serverTools());
    return this.reported !== before;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([...this.connections.values()].map((connection) => connection.close()));
  }

  private serverTools(): Tool[] {
    return this.settings.servers.flatMap(({ name }) => this.connections.get(name)?.tools ?? []);
  }

  /** A server that has never worked fails the turn. A server that has worked keeps its tools, and each call tries it again. */
  private async refresh(server: NamedServer): Promise<void> {
    let hasWorked = false;
    try {
      const connection = await this.connectionTo(server);
      hasWorked = connection.tools !== undefined;
      const timeoutMs = hasWorked ? REFRESH_TIMEOUT_MS : Infinity;
      await withDeadline(timeoutMs, [], (signal) => abortable(connection.refresh(), signal));
    } catch (error) {
      const reason = this.settings.secrets().redact(messageOf(error));
      const failure = `The MCP server ${server.name} can't be used: ${reason}`;
      if (!hasWorked) throw new AgentError('INITIALIZATION_FAILED', failure);
      if (!this.closing.signal.aborted) this.settings.notice(shorten(failure));
    }
  }

  private async connectionTo(server: NamedServer): Promise<McpConnection> {
    const { settings, connections } = this;
    const { signal } = this.closing;
    const { McpConnection } = await import('./mcp/connection.js');
    signal.throwIfAborted();
    const workspace = await settings.workspaceOf(this.conversation.id)?.make();
    signal.throwIfAborted();
    const connection =
      connections.get(server.name) ??
      new McpConnection(server, {
        target: () => settings.target(server, workspace),
        secrets: () => settings.secrets(),
        notice: (text) => settings.notice(`The MCP server ${server.name}: ${settings.secrets().redact(text)}`),
      });
    connections.set(server.name, connection);
    return connection;
  }
}
