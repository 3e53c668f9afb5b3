import { z } from 'zod';
import { Id, Time } from '../../core/index.js';
import { Equipment, Mode, Origin, Served, StoredCall } from './events.js';
import { Turn } from './messages.js';
import { McpTools } from './tools.js';

export const ConversationState = z.enum(['idle', 'waiting', 'replying', 'asking', 'importing', 'deleted']);
export type ConversationState = z.infer<typeof ConversationState>;

export const Imported = Origin.pick({ fingerprint: true, total: true, originalId: true });

export const OpenCall = StoredCall.omit({ input: true, metadata: true }).extend({
  doubted: z.boolean().optional().describe('A worker that lost the turn may have begun it'),
  letter: z.string().optional().describe('The message that it has sent'),
});
export type OpenCall = z.infer<typeof OpenCall>;

export const ConversationSummary = z.object({
  id: Id,
  title: z.string(),
  messageCount: z.int(),
  state: ConversationState,
  owner: z.string(),
  mode: Mode,
  pool: z.string(),
  tags: z.array(z.string()),
  archived: z.boolean(),
  tokens: z.int().describe('All that its turns have used'),
  openTurns: z.array(z.int()).describe('The turns that are under way or wait, in order'),
  lastTurn: Turn.nullable(),
  agent: z.string().nullable().describe('The id of its agent, once it has had one'),
  participatingAgents: z.array(z.string()),
  ...Equipment.shape,
  mcpTools: McpTools.describe('The MCP tools that its agent had at its last turn, by the permission that each needs'),
  calls: z.array(OpenCall).describe("The open turn's tool calls that have no result yet"),
  persona: z.string().nullable(),
  serves: Served.nullable().describe('The persona, feedback or project that it writes for'),
  imported: Imported.nullable(),
  createdAt: Time,
  updatedAt: Time,
  revision: z.int(),
});
export type ConversationSummary = z.infer<typeof ConversationSummary>;
