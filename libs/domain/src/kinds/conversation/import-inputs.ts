// The input of the command `import`, which stores an old record as a conversation, one part at a time.
import { z } from 'zod';
import { TextOrBlob, Id, boundedList, Name, Text, Time, type WithBlobsInlined } from '../../core/index.js';
import { AgentMessageSender, MessageRole, TurnOutcome, StoredToolCall } from './events.js';
import { MessageIndex, NewConversationFields } from './input-fields.js';
import { CONVERSATION_LIMITS } from './limits.js';
import { Permission } from './tools.js';

const ToolCallToImport = z.object({ call: Name, tool: Name, input: TextOrBlob, state: StoredToolCall.shape.state });

/** The fields of an exported message that keep their meaning when the message is imported again. */
export const ImportableMessageFields = z
  .strictObject({
    files: boundedList(z.object({ path: Text, content: TextOrBlob }), CONVERSATION_LIMITS.files),
    system: TextOrBlob,
    from: AgentMessageSender.extend({
      conversation: Id,
      agent: Id,
      letter: Name,
      permissions: boundedList(Permission, CONVERSATION_LIMITS.calls),
    }),
    to: Id,
    calls: boundedList(ToolCallToImport, CONVERSATION_LIMITS.importedCalls),
    call: Name,
    tool: Name,
    failed: z.boolean(),
    outcome: TurnOutcome,
    finishReason: Name,
    providerData: TextOrBlob,
    reason: Name,
    keepsMessage: z.boolean(),
  })
  .partial();

const MessageToImport = ImportableMessageFields.extend({
  role: MessageRole,
  text: TextOrBlob,
  images: z.array(TextOrBlob).optional(),
  turn: MessageIndex.optional(),
  extra: TextOrBlob.optional(),
});

export const ImportConversationInput = NewConversationFields.extend({
  fingerprint: Name.describe('A hash of the whole record, by which a duplicate is recognised'),
  total: MessageIndex.describe('How many messages the record has'),
  index: MessageIndex.default(0).describe('The index of the first message of this part'),
  messages: boundedList(MessageToImport, CONVERSATION_LIMITS.importedMessages).describe(
    'The messages of this part of the record, oldest first',
  ),
  originalId: Text.optional().describe("The record's own id, if that id can't be used"),
  createdAt: Time.optional().describe('When the record was created; by default now'),
  updatedAt: Time.optional().describe('When the record last changed; by default createdAt'),
  archived: z.boolean().default(false).describe('Put the conversation into the archive'),
  participatingAgents: boundedList(Name, CONVERSATION_LIMITS.participatingAgents)
    .default([])
    .describe('The ids of the agents that took part in the conversation'),
  extra: TextOrBlob.optional().describe("The record's other fields, as JSON text"),
}).refine(({ index, messages, total }) => index + messages.length <= total, {
  path: ['messages'],
  message: 'must not go past total',
});
/** The input as its decision gets it: lifecycle has replaced each blob with the blob's text. */
export type ImportConversationInput = WithBlobsInlined<z.output<typeof ImportConversationInput>>;
