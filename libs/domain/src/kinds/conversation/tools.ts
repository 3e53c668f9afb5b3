import { z } from 'zod';
import { Id, list, Name, Text } from '../../core/index.js';
import type { Capability } from '../agent/inputs.js';
import { namesOf } from '../agent/tags.js';

/** What a conversation's agent may do besides talk. Each tool needs one of these permissions. */
export const Permission = z.enum(['read', 'write', 'execute', 'message']);
export type Permission = z.infer<typeof Permission>;

/** The names of an agent's MCP tools, by the permission that each tool needs. */
export const McpTools = z.partialRecord(Permission, z.array(z.string()));
export type McpTools = z.infer<typeof McpTools>;

const WorkspacePath = Text.describe('Relative to your workspace');

/**
 * The tools that are built into workers, with the permission that each tool needs. The descriptions and the input
 * schemas are sent to the model, so changing their words changes the prompt.
 */
export const TOOLS = {
  list_files: {
    permission: 'read',
    description: 'List a folder of your workspace. The names of folders end in a slash',
    input: z.object({ path: WorkspacePath.default('.') }),
  },
  read_file: {
    permission: 'read',
    description: 'Read a text file of your workspace',
    input: z.object({
      path: WorkspacePath,
      offset: z.int().min(0).default(0).describe('The byte to begin at, for a long file'),
    }),
  },
  write_file: {
    permission: 'write',
    description: 'Make or replace a text file in your workspace, with any folders that it needs',
    input: z.object({ path: WorkspacePath, content: z.string() }),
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

/**
 * The names by which other agents can find a conversation, and which a message to it may require: its mode, its
 * capabilities, and the tools that its permissions allow.
 */
export function abilitiesOf(conversation: {
  mode: string;
  capabilities: readonly Capability[];
  permissions: readonly Permission[];
  mcpTools?: McpTools | undefined;
}): string[] {
  const { mode, capabilities, permissions, mcpTools = {} } = conversation;
  const capabilityNames = capabilities.flatMap(namesOf);
  const builtInToolNames = Object.entries(TOOLS)
    .filter(([, tool]) => permissions.includes(tool.permission))
    .map(([name]) => name);
  const mcpToolNames = permissions.flatMap((permission) => mcpTools[permission] ?? []);
  return [...new Set([mode, ...capabilityNames, ...builtInToolNames, ...mcpToolNames])];
}
