import { isDisabled, MCP_SERVER_FIELDS, quote, TOOLS_FILE_FIELDS, WakelineError } from '@wakeline/domain';
import type { McpServer, Permission, ToolsFile } from '@wakeline/domain';
import { prefixOf } from './names.js';

const KNOWN_TYPE = /^(stdio|local|http|streamable[-_]?http|remote|sse)$/i;
/** References that only an editor can fill in. */
const EDITOR_REFERENCE = /\$\{(command|config|file):/;
/** Fields that change nothing about how a server runs. */
const REMARKS = ['description', 'name', 'gallery', 'version'];

/** A server of the tools file that Wakeline uses. */
export interface NamedServer {
  name: string;
  /** What the names of its tools start with. */
  prefix: string;
  config: McpServer;
}

/** The servers to use, from all sections of the file, and a notice for each thing in it that Wakeline passes over. */
export function serversOf(file: ToolsFile): { servers: NamedServer[]; notices: string[] } {
  const byPrefix = new Map<string, NamedServer>();
  const notices = ignoredFields('The tools file', file, TOOLS_FILE_FIELDS);
  const entries = [file.mcp, file.mcpServers, file.servers].flatMap((section) => Object.entries(section ?? {}));
  for (const [name, config] of entries) {
    if (isDisabled(config)) continue;
    const obstacle = whyUnusable(config);
    if (obstacle) {
      notices.push(`The MCP server ${name} is left out: ${obstacle}`);
      continue;
    }
    const prefix = prefixOf(name);
    const other = byPrefix.get(prefix);
    if (other) {
      const both = `${quote(other.name)} and ${quote(name)}`;
      throw new WakelineError('validation', `The MCP servers ${both} would both be called ${prefix}; rename one`);
    }
    byPrefix.set(prefix, { name, prefix, config });
    notices.push(...ignoredFields(`The MCP server ${name}`, config, MCP_SERVER_FIELDS));
  }
  return { servers: [...byPrefix.values()], notices };
}

/** The tools that the file names, each with what it needs. Nothing if the file takes all of the server's tools. */
export function chosenTools({ tools, permission }: McpServer): Map<string, Permission> | undefined {
  if (!Array.isArray(tools)) return tools && new Map(Object.entries(tools));
  return tools.includes('*') ? undefined : new Map(tools.map((tool) => [tool, permission]));
}

function whyUnusable(config: McpServer): string | undefined {
  const { type, command, url = config.serverUrl, headers = {}, tokenSecret } = config;
  if (type && !KNOWN_TYPE.test(type)) return `its type is ${quote(type)}, and Wakeline has stdio, http and sse`;
  const scheme = url?.match(/^\s*([a-z][a-z\d+]*):\/\//i)?.[1];
  if (scheme && !/^https?$/i.test(scheme)) return `its url is ${scheme}://, and Wakeline has http:// and https://`;
  if (config.sandboxEnabled) return 'it has sandboxEnabled, and Wakeline has no sandbox';
  const signIn = ['oauth', 'auth', 'headersHelper'].find((field) => config[field]);
  const hasToken = tokenSecret !== undefined || Object.keys(headers).some((name) => /^authorization$/i.test(name));
  if (signIn && !hasToken) return `Wakeline can't sign in with ${signIn}; give it a token in headers or tokenSecret`;
  const reference = Array.isArray(command) ? null : EDITOR_REFERENCE.exec(JSON.stringify(config));
  return reference ? `Wakeline can't fill in ${reference[0]}…}; use a variable` : undefined;
}

function ignoredFields(owner: string, fields: object, known: readonly string[]): string[] {
  const ignored = Object.keys(fields).filter((key) => !known.includes(key) && !REMARKS.includes(key));
  return ignored.length > 0 ? [`${owner} has fields that Wakeline ignores: ${ignored.map(quote).join(', ')}`] : [];
}
