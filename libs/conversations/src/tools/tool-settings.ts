import { resolve } from 'node:path';
import { ToolsOptionsSchema, validate, WakelineError, type ToolsFile, type ToolsOptions } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import { Secrets, type SecretOptions } from '@wakeline/worker';
import { findSecrets } from './mcp/config/find-secrets.js';
import { selectServers, type ConfiguredServer } from './mcp/config/servers.js';
import { resolveTarget, type ServerTarget } from './mcp/config/target.js';
import { VariableExpander } from './mcp/config/variable-expander.js';
import { Workspace } from './workspace.js';

const MAX_REMEMBERED_WARNINGS = 1000;
/** In the arguments of a server's program, this stands for the conversation's workspace. */
const WORKSPACE_PLACEHOLDER = '{workspace}';

export interface ToolOptions extends SecretOptions {
  /** The programs and MCP servers that conversations' agents may use. */
  tools?: ToolsOptions | undefined;
  /** The folder that has a workspace for each conversation. Without it, agents have no file tools. */
  workspacesDir?: string | undefined;
}

interface ResolvedServer {
  target: ServerTarget;
  /** Knows which of the worker's variables the server uses, and which are missing. */
  variables: VariableExpander;
  secretValues: string[];
}

/**
 * A worker's configuration of tools, which all of its agents share: the allowed programs, the MCP servers with their
 * secrets, and the folder of workspaces. The constructor throws if the configuration is invalid, and logs a warning for
 * each part that can't be used.
 */
export class ToolSettings {
  /** The content of the tools file, or of the worker's option `tools`. */
  readonly file: ToolsFile;
  readonly servers: ConfiguredServer[];
  private readonly env: Record<string, string | undefined>;
  /**
   * Every secret that a server has ever been given. A running server still has the value that a key file held earlier.
   */
  private readonly serverSecrets = new Set<string>();
  private readonly loggedWarnings = new Set<string>();

  constructor(
    private readonly options: ToolOptions,
    private readonly logger: Logger,
  ) {
    this.env = options.env ?? process.env;
    this.file = validate(ToolsOptionsSchema, options.tools ?? {}, 'tools');
    const { servers, warnings } = selectServers(this.file);
    this.servers = servers;

    const needsWorkspaces = this.file.programs.length > 0 || servers.some(usesWorkspace);
    if (needsWorkspaces && !this.hasWorkspaces) {
      const advice = 'These tools need workspaces, so set WAKELINE_WORKSPACES_DIR or workspacesDir';
      throw new WakelineError('validation', advice);
    }

    for (const warning of warnings) this.warnOnce(warning);
    for (const server of servers) {
      const { missing } = this.resolveServer(server).variables;
      if (missing.size > 0) {
        this.warnOnce(`The MCP server ${server.name} can't be used yet: ${describeMissing(missing)}`);
      }
    }
  }

  get hasWorkspaces(): boolean {
    return Boolean(this.options.workspacesDir);
  }

  workspaceOf(conversationId: string): Workspace | undefined {
    const { workspacesDir } = this.options;
    return workspacesDir ? new Workspace(workspacesDir, conversationId) : undefined;
  }

  /**
   * Reads the secrets as they are now, since key files can change. The result redacts them from texts, and keeps a
   * variable that holds one server's secret out of every other program's environment.
   */
  readSecrets(): Secrets {
    const secretNames = this.servers.flatMap((server) => this.secretNamesOf(server));
    return new Secrets(this.env, this.options.secretsDir, secretNames, [...this.serverSecrets]);
  }

  /**
   * Works out how to reach a server now, or throws if the worker lacks a variable for it.
   *
   * A server's program can get the workspace as an argument, but never runs there: Python and npx load code from the
   * folder that they run in, and a model could have written that code.
   */
  targetOf(server: ConfiguredServer, workspaceDir = ''): ServerTarget {
    const { target, variables } = this.resolveServer(server);
    if (variables.missing.size > 0) throw new Error(describeMissing(variables.missing));
    if ('url' in target) return target;

    // The replacement is a function so that a `$` in the path has no special meaning.
    const command = target.command.map((word) => word.replaceAll(WORKSPACE_PLACEHOLDER, () => workspaceDir));
    return { ...target, command };
  }

  /** Logs a warning only once, however many agents meet its cause. */
  warnOnce(text: string): void {
    if (this.loggedWarnings.has(text)) return;
    if (this.loggedWarnings.size >= MAX_REMEMBERED_WARNINGS) this.loggedWarnings.clear();
    this.loggedWarnings.add(text);
    this.logger.warn({}, text);
  }

  /**
   * The names that the server's configuration declares as secrets, and the variables whose values are found to be
   * secrets.
   */
  private secretNamesOf(server: ConfiguredServer): string[] {
    const { secrets = [], tokenSecret = [] } = server.config;
    const { variables, secretValues } = this.resolveServer(server);
    const secretVariables = [...variables.used].filter(([, value]) => secretValues.includes(value.trim()));
    return [secrets, tokenSecret, secretVariables.map(([name]) => name)].flat();
  }

  /** Fills in a server's variables with their current values, and remembers the secrets among them. */
  private resolveServer({ config }: ConfiguredServer): ResolvedServer {
    const projectDir = resolve(this.file.projectDir ?? '.');
    const { secretsDir } = this.options;
    const variables = new VariableExpander({ projectDir, inputs: this.file.inputs, env: this.env, secretsDir });
    const target = resolveTarget(config, variables, projectDir);

    const secretValues = findSecrets(target, variables);
    for (const secret of secretValues) this.serverSecrets.add(secret);
    return { target, variables, secretValues };
  }
}

function usesWorkspace({ config }: ConfiguredServer): boolean {
  const words = [config.command ?? [], config.args ?? []].flat();
  return words.some((word) => word.includes(WORKSPACE_PLACEHOLDER));
}

function describeMissing(missing: ReadonlySet<string>): string {
  return `the worker lacks ${[...missing].join(', ')}`;
}
