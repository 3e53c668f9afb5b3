// The input of the command `import`, which stores an old record as a conversation, one part at a time.
import { z } from 'zod';
import { Content, Id, list, Name, Text, Time, type Inflated } from '../../core/index.js';
import { AgentMessageSender, MessageRole, Outcome, StoredToolCall } from './events.js';
import { MessageIndex, NewConversationFields } from './input-fields.js';
import { CONVERSATION_LIMITS } from './limits.js';
import { Permission } from './tools.js';

const ToolCallToImport = z.object({ call: Name, tool: Name, input: Content, state: StoredToolCall.shape.state });

/** The fields of an exported message that keep their meaning when the message is imported again. */
export const MessageDetails = z
  .strictObject({
    files: list(z.object({ path: Text, content: Content }), CONVERSATION_LIMITS.files),
    system: Content,
    from: AgentMessageSender.extend({
      conversation: Id,
      agent: Id,
      letter: Name,
      permissions: list(Permission, CONVERSATION_LIMITS.calls),
    }),
    to: Id,
    calls: list(ToolCallToImport, CONVERSATION_LIMITS.importedCalls),
    call: Name,
    tool: Name,
    failed: z.boolean(),
    outcome: Outcome,
    finishReason: Name,
    providerData: Content,
    reason: Name,
    keepsMessage: z.boolean(),
  })
  .partial();

const MessageToImport = MessageDetails.extend({
  role: MessageRole,
  text: Content,
  images: z.array(Content).optional(),
  turn: MessageIndex.optional(),
  extra: Content.optional(),
});

export const ImportConversationInput = NewConversationFields.extend({
  fingerprint: Name.describe('A hash of the whole record, by which a duplicate is recognised'),
  total: MessageIndex.describe('How many messages the record has'),
  index: MessageIndex.default(0).describe('The index of the first message of this part'),
  messages: list(MessageToImport, CONVERSATION_LIMITS.importedMessages),
  originalId: Text.optional().describe("The record's own id, if that id can't be used"),
  createdAt: Time.optional(),
  updatedAt: Time.optional(),
  archived: z.boolean().default(false),
  participatingAgents: list(Name, CONVERSATION_LIMITS.participatingAgents).default([]),
  extra: Content.optional().describe("The record's other fields, as JSON text"),
}).refine(({ index, messages, total }) => index + messages.length <= total, {
  path: ['messages'],
  message: 'must not go past total',
});
/** The input as its decision gets it: lifecycle has replaced each blob with the blob's text. */
export type ImportConversationInput = Inflated<z.output<typeof ImportConversationInput>>;
