import { z } from 'zod';
import { between, list, mapOf, Name, Variable } from '../limits.js';
import { Permission } from './tools.js';

const Needed = Permission.exclude(['message']);

const MAX_SERVERS = 256;
const ServerName = z.string().regex(/^[A-Za-z][A-Za-z\d-]{0,23}$/, 'must be 1 to 24 letters, digits and "-"');

const McpServer = z
  .strictObject({
    command: z.array(z.string(), 'must be a list: the program, and its arguments').min(1).optional(),
    env: z.record(Variable, z.coerce.string()).optional(),
    secrets: list(Variable, 32).optional().describe('Variables or key files that its program gets'),
    url: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }).optional(),
    tokenSecret: Variable.optional().describe('The variable or key file with a bearer token for the URL'),
    permission: Needed.default('execute').describe('What its tools need'),
    tools: z.record(Name, Needed).optional().describe('Only these tools, each with what it needs'),
  })
  .refine(({ command, url }) => !command !== !url, 'must have a command or a url, and not both');
export type McpServer = z.output<typeof McpServer>;

/** What conversations' agents may run. It is a worker's own configuration, and never goes through the API. */
export const ToolsFile = z.strictObject({
  programs: list(Name, 256).default([]).describe('Those that run_program may start'),
  timeoutMs: between(1, 86_400_000).default(120_000).describe('The most time for one call'),
  mcp: mapOf(ServerName, McpServer, MAX_SERVERS).default({}),
});
export type ToolsFile = z.output<typeof ToolsFile>;
export type ToolsOptions = z.input<typeof ToolsFile>;
