// The schema of a worker's tools file, which names the programs and MCP servers that conversations' agents may use.
// The file is the worker's own configuration, and never goes through the API.
import { z } from 'zod';
import { intBetween, boundedList, boundedMap, Name, describeIssue, Text, EnvVariableName } from '../../core/index.js';
import { Permission } from './tools.js';

/** @limit tools The MCP servers in a tools file. */
const MAX_SERVERS = 256;
const MAX_PROGRAMS = 256;
const MAX_INPUTS = 256;
const MAX_SECRETS_PER_SERVER = 32;
const MAX_CALL_TIMEOUT_MS = 86_400_000;
const DEFAULT_CALL_TIMEOUT_MS = 120_000;

const STARTS_WITH_URL_SCHEME = /^\s*[a-z][a-z\d+]*:\/\//i;

/** Only Wakeline's own tools can have the permission `message`. */
const McpPermission = Permission.exclude(['message']);
const StringList = z.array(z.string(), 'must be a list');

/**
 * A command line, as one string or as a list of words. This is not a zod union, because a union's error would hide
 * which word of a list is wrong. The code that reads files needs that path, to take a number such as `8080` as text.
 */
const ServerCommand = z.custom<string | string[]>().check(({ value, issues }) => {
  const schema = typeof value === 'string' ? Text : StringList.min(1);
  const { error } = schema.safeParse(value, { error: describeIssue });
  for (const issue of error?.issues ?? []) issues.push({ ...issue, input: value } as z.core.$ZodRawIssue);
});

/** One MCP server: either a program to start, or a URL to connect to. */
const ServerInFile = z.object({
  type: z.string().optional(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  command: ServerCommand.optional().describe('The program, or a list of the program and its arguments'),
  args: StringList.optional(),
  env: z.record(Name, z.string().nullable()).optional().describe('Null unsets a variable'),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  secrets: boundedList(EnvVariableName, MAX_SECRETS_PER_SERVER)
    .optional()
    .describe('The variables or key files that the program gets'),
  url: z.string().optional(),
  serverUrl: z.string().optional().describe("Windsurf's name for the URL"),
  headers: z.record(Name, z.string()).optional(),
  tokenSecret: EnvVariableName.optional().describe('The variable or key file with a bearer token for the URL'),
  permission: McpPermission.default('execute').describe("The permission that the server's tools need"),
  tools: z
    .union(
      [z.record(Name, McpPermission), z.array(Name)],
      'must give each tool read, write or execute, or be a list of tools',
    )
    .optional()
    .describe('Offer only these tools'),
  disabledTools: z.array(Name).optional(),
});
export type McpServer = z.output<typeof ServerInFile> & Record<string, unknown>;
export const MCP_SERVER_FIELDS = Object.keys(ServerInFile.shape);

/**
 * In a worker's option, a variable may be a number, which is converted here. A file must not be treated so, because a
 * number in a file is read as the text that was typed, such as `1.10`.
 */
const ServerInOption = ServerInFile.extend({ env: z.record(Name, z.coerce.string().nullable()).optional() });

/** Applications differ in which of the two fields they use to turn a server off. */
export function isMcpServerDisabled({ disabled, enabled }: McpServer): boolean {
  return disabled === true || enabled === false;
}

function checkCommandOrUrl(server: McpServer, context: z.RefinementCtx): void {
  if (isMcpServerDisabled(server)) return;

  const url = server.url ?? server.serverUrl;
  const hasBothOrNeither = Boolean(server.command) === Boolean(url);
  if (hasBothOrNeither) {
    context.addIssue('must have a command or a url, and not both');
    return;
  }

  // A URL that refers to a variable can't be checked before the worker has filled the variable in.
  if (!url || url.includes('${') || STARTS_WITH_URL_SCHEME.test(url)) return;
  const path = [server.url ? 'url' : 'serverUrl'];
  context.addIssue({ code: 'custom', path, message: 'must be an http:// or https:// URL' });
}

/** Servers, by name. */
type ServerSection = z.ZodType<Record<string, McpServer>, Record<string, z.input<typeof ServerInOption>>>;

/**
 * The three sections that can list servers. Wakeline's own is `mcp`, where an unknown field is a mistake. The other two
 * allow unknown fields: `mcpServers` as Claude, Cursor and Windsurf write it, and `servers` as VS Code does.
 */
function serverSectionsOf(serverSchema: typeof ServerInOption | typeof ServerInFile): {
  mcp: z.ZodDefault<ServerSection>;
  mcpServers: z.ZodOptional<ServerSection>;
  servers: z.ZodOptional<ServerSection>;
} {
  const server = serverSchema as typeof ServerInOption;
  const strictSection: ServerSection = boundedMap(Name, server.strict().superRefine(checkCommandOrUrl), MAX_SERVERS);
  const looseSection: ServerSection = boundedMap(Name, server.loose().superRefine(checkCommandOrUrl), MAX_SERVERS);
  return { mcp: strictSection.default({}), mcpServers: looseSection.optional(), servers: looseSection.optional() };
}

const ToolsFileFields = z.object({
  programs: boundedList(Name, MAX_PROGRAMS).default([]).describe('The programs that run_program may start'),
  timeoutMs: intBetween(1, MAX_CALL_TIMEOUT_MS)
    .default(DEFAULT_CALL_TIMEOUT_MS)
    .describe('The longest that one call may take'),
  projectDir: z.string().optional().describe("Where servers' programs run, and what ${workspaceFolder} stands for"),
  ...serverSectionsOf(ServerInFile),
  /** VS Code's declarations of the values that `${input:…}` refers to. */
  inputs: boundedList(z.object({ id: Name, default: z.string().optional() }), MAX_INPUTS).optional(),
});
export const TOOLS_FILE_FIELDS = Object.keys(ToolsFileFields.shape);

function checkUnknownFields(file: Record<string, unknown>, context: z.RefinementCtx): void {
  // Another application keeps its other settings beside its servers, so its file may have any fields.
  if (file.mcpServers || file.servers) return;

  const message = `is an unknown field (known: ${TOOLS_FILE_FIELDS.join(', ')})`;
  for (const key of Object.keys(file)) {
    if (!TOOLS_FILE_FIELDS.includes(key)) context.addIssue({ code: 'custom', path: [key], message });
  }
}

/** The file that `WAKELINE_TOOLS_FILE` names. */
export const ToolsFile = ToolsFileFields.loose().superRefine(checkUnknownFields);
export type ToolsFile = z.output<typeof ToolsFile>;

/** The same configuration as an application gives it, in the option `tools` of a `Worker`. */
export const ToolsOptionsSchema = ToolsFileFields.extend(serverSectionsOf(ServerInOption))
  .loose()
  .superRefine(checkUnknownFields);
export type ToolsOptions = z.input<typeof ToolsFileFields>;
