import { z } from 'zod';
import { Id, list, Name, Text } from '../../core/index.js';
import type { Capability } from '../agent/inputs.js';
import { namesOf } from '../agent/tags.js';

/** What a conversation's agent may do besides talk. Each tool needs one of these. */
export const Permission = z.enum(['read', 'write', 'execute', 'message']);
export type Permission = z.infer<typeof Permission>;

/** The names of an agent's MCP tools, by the permission that each needs. */
export const McpTools = z.partialRecord(Permission, z.array(z.string()));
export type McpTools = z.infer<typeof McpTools>;

const path = Text.describe('Relative to your workspace');

/** The tools that workers have built in, as a model is told of them. */
export const TOOLS = {
  list_files: {
    permission: 'read',
    description: 'List a folder of your workspace. The names of folders end in a slash',
    input: z.object({ path: path.default('.') }),
  },
  read_file: {
    permission: 'read',
    description: 'Read a text file of your workspace',
    input: z.object({ path, offset: z.int().min(0).default(0).describe('The byte to begin at, for a long file') }),
  },
  write_file: {
    permission: 'write',
    description: 'Make or replace a text file in your workspace, with any folders that it needs',
    input: z.object({ path, content: z.string() }),
  },
  run_program: {
    permission: 'execute',
    description: 'Run a program in your workspace, with no shell',
    input: z.object({ program: Name, args: list(z.string(), 256).default([]) }),
  },
  find_agents: {
    permission: 'message',
    description: 'Find other agents that you can send a message to, and what they can do',
    input: z.object({ capability: Name.optional().describe('Only those with a capability or tool of this name') }),
  },
  send_message: {
    permission: 'message',
    description: 'Send a message to another agent. Its answer comes later, as a new message, so do not wait for it',
    input: z.object({
      to: Id.describe('Its id, as find_agents gives it'),
      text: z.string(),
      capability: Name.optional().describe('Send it only if the agent has this'),
    }),
  },
} as const satisfies Record<string, { permission: Permission; description: string; input: z.ZodType }>;

export type ToolName = keyof typeof TOOLS;

/** The names that a conversation can be found by, and that a message to it may ask for. */
export function abilitiesOf(conversation: {
  mode: string;
  capabilities: readonly Capability[];
  permissions: readonly Permission[];
  mcpTools?: McpTools | undefined;
}): string[] {
  const { mode, capabilities, permissions, mcpTools = {} } = conversation;
  const builtIn = Object.entries(TOOLS).filter(([, { permission }]) => permissions.includes(permission));
  const tools = [...builtIn.map(([name]) => name), ...permissions.flatMap((permission) => mcpTools[permission] ?? [])];
  return [...new Set([mode, ...capabilities.flatMap(namesOf), ...tools])];
}
