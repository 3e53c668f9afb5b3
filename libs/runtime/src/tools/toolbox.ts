import { CONVERSATION_LIMITS, messageOf, ToolsFile, validate, WakelineError } from '@wakeline/domain';
import type { McpServer, McpTools, Permission } from '@wakeline/domain';
import type { Client } from '@wakeline/sdk';
import { AgentError } from '../agent-error.js';
import type { WorkerOptions } from '../options.js';
import { Secrets } from '../skills/secrets.js';
import { fileTools, messageTools, programTool } from './built-in.js';
import type { McpConnection } from './mcp.js';
import type { Tool } from './tool.js';
import { Workspace } from './workspace.js';

/** What a worker's configuration says of tools. */
export class ToolSettings {
  readonly file: ToolsFile;

  constructor(private readonly options: WorkerOptions) {
    this.file = validate(ToolsFile, options.tools ?? {}, 'tools');
    const { programs, mcp } = this.file;
    const placed =
      programs.length > 0 || Object.values(mcp).some(({ command }) => command?.join().includes('{workspace}'));
    if (placed && !options.workspacesDir)
      throw new WakelineError(
        'validation',
        'These tools need workspaces, so set WAKELINE_WORKSPACES_DIR or workspacesDir',
      );
  }

  get hasWorkspaces(): boolean {
    return Boolean(this.options.workspacesDir);
  }

  workspaceOf(conversation: string): Workspace | undefined {
    const { workspacesDir } = this.options;
    return workspacesDir ? new Workspace(workspacesDir, conversation) : undefined;
  }

  /** As they are now. */
  secrets(): Secrets {
    const named = Object.values(this.file.mcp).flatMap(({ secrets = [], tokenSecret }) =>
      secrets.concat(tokenSecret ?? []),
    );
    return new Secrets(this.options.env ?? process.env, this.options.secretsDir, named);
  }
}

/** One agent's tools. It starts an MCP server when a turn first may use it, and ends them all when it is closed. */
export class Toolbox {
  private builtIn: Tool[] | undefined;
  private readonly connections = new Map<string, McpConnection>();
  private connecting: Promise<unknown> = Promise.resolve();
  private readonly closing = new AbortController();

  constructor(
    readonly settings: ToolSettings,
    private readonly client: Client,
    private readonly conversation: { id: string; owner: string },
  ) {}

  /** The built-in ones, and those of the servers that are connected. */
  known(permissions?: readonly Permission[]): Tool[] {
    if (permissions?.length === 0) return [];
    const { settings, conversation } = this;
    const [workspace, { programs }] = [settings.workspaceOf(conversation.id), settings.file];
    this.builtIn ??= [
      ...(workspace ? fileTools(workspace) : []),
      ...(workspace && programs.length > 0 ? [programTool(workspace, programs, () => settings.secrets())] : []),
      ...messageTools(this.client, conversation),
    ];
    const all = [...this.builtIn, ...[...this.connections.values()].flatMap(({ tools }) => tools)];
    return all.filter(({ permission }) => permissions?.includes(permission) ?? true);
  }

  /** The tools of the servers that are connected, in an order that is the same on every worker. */
  mcpTools(): McpTools {
    const tools = [...this.connections.values()].flatMap((connection) => connection.tools);
    const names: McpTools = {};
    for (const { name, permission } of tools.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const ofPermission = (names[permission] ??= []);
      if (ofPermission.length < CONVERSATION_LIMITS.mcpTools) ofPermission.push(name);
    }
    return names;
  }

  /** Says whether it has connected to any just now. */
  async connect(permissions: readonly Permission[]): Promise<boolean> {
    await this.connecting;
    const wanted = Object.entries(this.settings.file.mcp).filter(
      ([name, { tools, permission }]) =>
        !this.connections.get(name)?.isOpen() &&
        Object.values(tools ?? [permission]).some((one) => permissions.includes(one)),
    );
    const each = wanted.map(([name, server]) => this.open(name, server));
    this.connecting = Promise.allSettled(each);
    return (await Promise.all(each)).length > 0;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.connecting;
    await Promise.all([...this.connections.values()].map((connection) => connection.close()));
  }

  private async open(name: string, server: McpServer): Promise<void> {
    const [secrets, { signal }] = [this.settings.secrets(), this.closing];
    try {
      const { connect } = await import('./mcp.js');
      signal.throwIfAborted();
      const workspace = await this.settings.workspaceOf(this.conversation.id)?.make();
      this.connections.set(name, await connect(name, server, { workspace, secrets, signal }));
    } catch (error) {
      throw new AgentError(
        'INITIALIZATION_FAILED',
        `The MCP server ${name} can't be used: ${secrets.redact(messageOf(error))}`,
      );
    }
  }
}
