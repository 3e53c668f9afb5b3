import { isMcpServerDisabled, MCP_SERVER_FIELDS, quote, TOOLS_FILE_FIELDS, WakelineError } from '@wakeline/domain';
import type { McpServer, Permission, ToolsFile } from '@wakeline/domain';
import { toolPrefixOf } from '../tool-names.js';

/** The names that various applications give to the transports that Wakeline has. */
const SUPPORTED_TYPE = /^(stdio|local|http|streamable[-_]?http|remote|sse)$/i;
const URL_SCHEME = /^\s*([a-z][a-z\d+]*):\/\//i;
/** The start of a reference that only an editor can fill in, such as `${command:…}`. */
const EDITOR_REFERENCE = /\$\{(command|config|file):/;
const SIGN_IN_FIELDS = ['oauth', 'auth', 'headersHelper'];
/** These fields change nothing about how a server runs, so ignoring them needs no warning. */
const INFORMATIONAL_FIELDS = ['description', 'name', 'gallery', 'version'];

/** An MCP server of the tools file that Wakeline uses. */
export interface ConfiguredServer {
  name: string;
  /** What the names of the server's tools start with, as a model sees them. */
  prefix: string;
  config: McpServer;
}

/**
 * Selects the MCP servers to use from all sections of a tools file. The file may have been written for another
 * application, so a server or field that Wakeline does not support is skipped with a warning. Two servers with the same
 * prefix are an error.
 */
export function selectServers(file: ToolsFile): { servers: ConfiguredServer[]; warnings: string[] } {
  const serversByPrefix = new Map<string, ConfiguredServer>();
  const warnings = warningsForIgnoredFields('The tools file', file, TOOLS_FILE_FIELDS);
  const entries = [file.mcp, file.mcpServers, file.servers].flatMap((section) => Object.entries(section ?? {}));

  for (const [name, config] of entries) {
    if (isMcpServerDisabled(config)) continue;
    const problem = whyUnsupported(config);
    if (problem) {
      warnings.push(`The MCP server ${name} is left out: ${problem}`);
      continue;
    }

    const prefix = toolPrefixOf(name);
    const other = serversByPrefix.get(prefix);
    if (other) {
      const bothNames = `${quote(other.name)} and ${quote(name)}`;
      throw new WakelineError('validation', `The MCP servers ${bothNames} would both be called ${prefix}; rename one`);
    }

    serversByPrefix.set(prefix, { name, prefix, config });
    warnings.push(...warningsForIgnoredFields(`The MCP server ${name}`, config, MCP_SERVER_FIELDS));
  }
  return { servers: [...serversByPrefix.values()], warnings };
}

/**
 * The tools that the file allows, each with the permission that it needs. Undefined if all of the server's tools are
 * allowed.
 */
export function allowedToolsOf({ tools, permission }: McpServer): Map<string, Permission> | undefined {
  if (!tools) return undefined;
  if (!Array.isArray(tools)) return new Map(Object.entries(tools));
  if (tools.includes('*')) return undefined;
  return new Map(tools.map((tool) => [tool, permission]));
}

function whyUnsupported(config: McpServer): string | undefined {
  const { type, command, url = config.serverUrl, headers = {}, tokenSecret } = config;
  if (type && !SUPPORTED_TYPE.test(type)) return `its type is ${quote(type)}, and Wakeline has stdio, http and sse`;

  const scheme = url?.match(URL_SCHEME)?.[1];
  if (scheme && !/^https?$/i.test(scheme)) return `its url is ${scheme}://, and Wakeline has http:// and https://`;

  if (config.sandboxEnabled) return 'it has sandboxEnabled, and Wakeline has no sandbox';

  const signInField = SIGN_IN_FIELDS.find((field) => config[field]);
  const hasToken = tokenSecret !== undefined || Object.keys(headers).some((name) => /^authorization$/i.test(name));
  if (signInField && !hasToken) {
    return `Wakeline can't sign in with ${signInField}; give it a token in headers or tokenSecret`;
  }

  // A command that is a list is taken as written, so it has no references.
  const reference = Array.isArray(command) ? null : EDITOR_REFERENCE.exec(JSON.stringify(config));
  return reference ? `Wakeline can't fill in ${reference[0]}…}; use a variable` : undefined;
}

function warningsForIgnoredFields(subject: string, fields: object, knownFields: readonly string[]): string[] {
  const ignored = Object.keys(fields).filter(
    (key) => !knownFields.includes(key) && !INFORMATIONAL_FIELDS.includes(key),
  );
  return ignored.length > 0 ? [`${subject} has fields that Wakeline ignores: ${ignored.map(quote).join(', ')}`] : [];
}
