import { resolve } from 'node:path';
import { ToolsOption, validate, WakelineError, type ToolsFile, type ToolsOptions } from '@wakeline/domain';
import type { Logger } from '@wakeline/sdk';
import { Secrets, type SecretOptions } from '@wakeline/worker';
import { secretsIn } from './mcp/credentials.js';
import { serversOf, type NamedServer } from './mcp/servers.js';
import { targetOf, type Target } from './mcp/target.js';
import { Variables } from './mcp/variables.js';
import { Workspace } from './workspace.js';

const MAX_REMEMBERED_NOTICES = 1000;

export interface ToolOptions extends SecretOptions {
  /** The programs and MCP servers that conversations' agents may use. */
  tools?: ToolsOptions | undefined;
  /** The folder that has a workspace for each conversation. Without it, agents have no files. */
  workspacesDir?: string | undefined;
}

/** What a worker's configuration says of tools. */
export class ToolSettings {
  readonly file: ToolsFile;
  readonly servers: NamedServer[];
  private readonly env: Record<string, string | undefined>;
  /** Every secret that a server was given. A running server still has the one that a key file held earlier. */
  private readonly givenSecrets = new Set<string>();
  private readonly notices = new Set<string>();

  constructor(
    private readonly options: ToolOptions,
    private readonly logger: Logger,
  ) {
    this.env = options.env ?? process.env;
    this.file = validate(ToolsOption, options.tools ?? {}, 'tools');
    const { servers, notices } = serversOf(this.file);
    this.servers = servers;
    const words = servers.flatMap(({ config }) => [config.command ?? [], config.args ?? []].flat());
    const needsWorkspaces = this.file.programs.length > 0 || words.some((word) => word.includes('{workspace}'));
    if (needsWorkspaces && !this.hasWorkspaces) {
      const advice = 'These tools need workspaces, so set WAKELINE_WORKSPACES_DIR or workspacesDir';
      throw new WakelineError('validation', advice);
    }
    for (const notice of notices) this.notice(notice);
    for (const server of servers) {
      const { missing } = this.resolve(server).variables;
      if (missing.size > 0) this.notice(`The MCP server ${server.name} can't be used yet: ${lacks(missing)}`);
    }
  }

  get hasWorkspaces(): boolean {
    return Boolean(this.options.workspacesDir);
  }

  workspaceOf(conversation: string): Workspace | undefined {
    const { workspacesDir } = this.options;
    return workspacesDir ? new Workspace(workspacesDir, conversation) : undefined;
  }

  /** The secrets as they are now. A variable that holds one server's secret is kept from every other program. */
  secrets(): Secrets {
    const named = this.servers.flatMap((server) => {
      const { secrets = [], tokenSecret = [] } = server.config;
      const { variables, found } = this.resolve(server);
      const referenced = [...variables.used].filter(([, value]) => found.includes(value.trim()));
      return [secrets, tokenSecret, referenced.map(([name]) => name)].flat();
    });
    return new Secrets(this.env, this.options.secretsDir, named, [...this.givenSecrets]);
  }

  /**
   * How to reach a server now. `{workspace}` in a program's arguments is the conversation's folder. The program doesn't
   * run there: Python and npx load code from the folder that they run in, which a model could have written.
   */
  target(server: NamedServer, workspace = ''): Target {
    const { target, variables } = this.resolve(server);
    if (variables.missing.size > 0) throw new Error(lacks(variables.missing));
    if ('url' in target) return target;
    return { ...target, command: target.command.map((word) => word.replaceAll('{workspace}', () => workspace)) };
  }

  /** Logs a warning once, however many agents meet its cause. */
  notice(text: string): void {
    if (this.notices.has(text)) return;
    if (this.notices.size >= MAX_REMEMBERED_NOTICES) this.notices.clear();
    this.notices.add(text);
    this.logger.warn({}, text);
  }

  private resolve({ config }: NamedServer): { target: Target; variables: Variables; found: string[] } {
    const projectDir = resolve(this.file.projectDir ?? '.');
    const { secretsDir } = this.options;
    const variables = new Variables({ projectDir, inputs: this.file.inputs, env: this.env, secretsDir });
    const target = targetOf(config, variables, projectDir);
    const found = secretsIn(target, variables);
    for (const secret of found) this.givenSecrets.add(secret);
    return { target, variables, found };
  }
}

function lacks(missing: ReadonlySet<string>): string {
  return `the worker lacks ${[...missing].join(', ')}`;
}
