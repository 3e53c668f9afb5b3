import { z } from 'zod';
import { Id, Time } from '../../core/index.js';
import { AgentEquipment, ImportOrigin, ConversationMode, ServedEntity, StoredToolCall } from './events.js';
import { Turn } from './messages.js';
import { McpTools } from './tools.js';

/** A conversation's status. It is `waiting` for a worker, and `asking` for a person's approval of tool calls. */
export const ConversationState = z.enum(['idle', 'waiting', 'replying', 'asking', 'importing', 'deleted']);
export type ConversationState = z.infer<typeof ConversationState>;

/** The old record that an imported conversation came from. */
export const ImportSummary = ImportOrigin.pick({ fingerprint: true, total: true, originalId: true });

/** A tool call that has no result yet. */
export const OpenToolCall = StoredToolCall.omit({ input: true, metadata: true }).extend({
  doubted: z.boolean().optional().describe('A worker that lost the turn may have begun this call'),
  letter: z.string().optional().describe('The key of the agent message that this call has sent'),
});
export type OpenToolCall = z.infer<typeof OpenToolCall>;

/** A conversation as queries and commands' replies show it. It has no messages: those have a query of their own. */
export const ConversationSummary = z.object({
  id: Id,
  title: z.string(),
  messageCount: z.int(),
  state: ConversationState,
  owner: z.string(),
  mode: ConversationMode,
  pool: z.string(),
  tags: z.array(z.string()),
  archived: z.boolean(),
  tokens: z.int().describe('The model tokens that all its turns have used'),
  openTurns: z.array(z.int()).describe('The turns that are under way or wait, in order'),
  lastTurn: Turn.nullable(),
  agent: z.string().nullable().describe("The id of the conversation's agent. Null before the first turn"),
  participatingAgents: z
    .array(z.string())
    .describe('The agents that have answered here, or have exchanged a message with this conversation'),
  ...AgentEquipment.shape,
  mcpTools: McpTools.describe('The MCP tools that the agent had in its last turn, by the permission that each needs'),
  calls: z.array(OpenToolCall).describe("The open turn's tool calls that have no result yet"),
  persona: z.string().nullable().describe('The id of the persona that answers, if one does'),
  serves: ServedEntity.nullable().describe(
    'The persona, feedback or project whose writing task this conversation runs',
  ),
  imported: ImportSummary.nullable(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type ConversationSummary = z.infer<typeof ConversationSummary>;
