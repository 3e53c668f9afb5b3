import { z } from 'zod';
import { between, list, mapOf, Name, phrase, Text, Variable } from '../../core/index.js';
import { Permission } from './tools.js';

const MAX_SERVERS = 256;

const Needed = Permission.exclude(['message']);
const Words = z.array(z.string(), 'must be a list');

/** A union would hide which word of a list is wrong, and the reader of files needs that to take `8080` as text. */
const Command = z.custom<string | string[]>().check(({ value, issues }) => {
  const { error } = (typeof value === 'string' ? Text : Words.min(1)).safeParse(value, { error: phrase });
  for (const issue of error?.issues ?? []) issues.push({ ...issue, input: value } as z.core.$ZodRawIssue);
});

const ServerFields = z.object({
  type: z.string().optional(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
  command: Command.optional().describe('The program, or a list of the program and its arguments'),
  args: Words.optional(),
  env: z.record(Name, z.string().nullable()).optional().describe('Null unsets a variable'),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  secrets: list(Variable, 32).optional().describe('Variables or key files that its program gets'),
  url: z.string().optional(),
  serverUrl: z.string().optional().describe("Windsurf's name for the URL"),
  headers: z.record(Name, z.string()).optional(),
  tokenSecret: Variable.optional().describe('The variable or key file with a bearer token for the URL'),
  permission: Needed.default('execute').describe('What its tools need'),
  tools: z
    .union([z.record(Name, Needed), z.array(Name)], 'must give each tool read, write or execute, or be a list of tools')
    .optional()
    .describe('Only these tools'),
  disabledTools: z.array(Name).optional(),
});
export type McpServer = z.output<typeof ServerFields> & Record<string, unknown>;
/** An application's option may give a variable a number. A file's number is read as the text that was typed, such as `1.10`. */
const OptionServer = ServerFields.extend({ env: z.record(Name, z.coerce.string().nullable()).optional() });
export const MCP_SERVER_FIELDS = Object.keys(ServerFields.shape);

export function isDisabled({ disabled, enabled }: McpServer): boolean {
  return disabled === true || enabled === false;
}

function checkAddress(server: McpServer, context: z.RefinementCtx): void {
  if (isDisabled(server)) return;
  const url = server.url ?? server.serverUrl;
  if (!server.command === !url) {
    context.addIssue('must have a command or a url, and not both');
  } else if (url && !url.includes('${') && !/^\s*[a-z][a-z\d+]*:\/\//i.test(url)) {
    const path = [server.url ? 'url' : 'serverUrl'];
    context.addIssue({ code: 'custom', path, message: 'must be an http:// or https:// URL' });
  }
}

type Section = z.ZodType<Record<string, McpServer>, Record<string, z.input<typeof OptionServer>>>;

/** In Wakeline's own section an unknown field is a mistake. In another application's section it is allowed. */
function sectionsOf(server: typeof OptionServer | typeof ServerFields): {
  mcp: z.ZodDefault<Section>;
  mcpServers: z.ZodOptional<Section>;
  servers: z.ZodOptional<Section>;
} {
  const fields = server as typeof OptionServer;
  const own: Section = mapOf(Name, fields.strict().superRefine(checkAddress), MAX_SERVERS);
  const shared: Section = mapOf(Name, fields.loose().superRefine(checkAddress), MAX_SERVERS);
  return { mcp: own.default({}), mcpServers: shared.optional(), servers: shared.optional() };
}

const FileFields = z.object({
  programs: list(Name, 256).default([]).describe('Those that run_program may start'),
  timeoutMs: between(1, 86_400_000).default(120_000).describe('The most time for one call'),
  projectDir: z.string().optional().describe("Where servers' programs run, and what ${workspaceFolder} stands for"),
  ...sectionsOf(ServerFields),
  inputs: list(z.object({ id: Name, default: z.string().optional() }), 256).optional(),
});
export const TOOLS_FILE_FIELDS = Object.keys(FileFields.shape);

function checkFields(file: Record<string, unknown>, context: z.RefinementCtx): void {
  // Another application keeps its other settings beside its servers.
  if (file.mcpServers || file.servers) return;
  const message = `is an unknown field (known: ${TOOLS_FILE_FIELDS.join(', ')})`;
  for (const key of Object.keys(file)) {
    if (!TOOLS_FILE_FIELDS.includes(key)) context.addIssue({ code: 'custom', path: [key], message });
  }
}

/**
 * What conversations' agents may run. It is a worker's own configuration, and never goes through the API. Servers are
 * under `mcp`, under `mcpServers` as Claude, Cursor and Windsurf write them, or under `servers` as VS Code does.
 */
export const ToolsFile = FileFields.loose().superRefine(checkFields);
export type ToolsFile = z.output<typeof ToolsFile>;

/** A tools file as an application gives it, in a worker's option. */
export const ToolsOption = FileFields.extend(sectionsOf(OptionServer)).loose().superRefine(checkFields);
export type ToolsOptions = z.input<typeof FileFields>;
