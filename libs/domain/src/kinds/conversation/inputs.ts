// The inputs of the conversation commands that users send. `worker-inputs.ts` and `import-inputs.ts` have the others.
import { z } from 'zod';
import {
  TextOrBlob,
  Id,
  jsonBytes,
  boundedList,
  Name,
  boundedText,
  Text,
  type WithBlobsInlined,
} from '../../core/index.js';
import { Capability } from '../agent/inputs.js';
import { ModelTuning } from '../settings/values.js';
import { ImageInput } from './images.js';
import { MessageIndex, NewConversationFields, Tags } from './input-fields.js';
import { CONVERSATION_LIMITS } from './limits.js';
import { Permission } from './tools.js';

const MAX_CAPABILITIES = 32;
const MAX_NOTE_CHARS = 1024;
/** A message is cleaned and truncated before it is stored, so its input may be longer than what is stored. */
const MAX_TELL_CHARS = 4 * CONVERSATION_LIMITS.agentMessageChars;

/** A capability may be given as just its name, and its version may be left out. */
const CapabilityInput = z.union([Name, Capability.partial({ version: true })]);

function toCapability(input: z.output<typeof CapabilityInput>): Capability {
  const fields = typeof input === 'string' ? { name: input } : input;
  return { version: '1', ...fields };
}

export const EquipConversationInput = z
  .strictObject({
    capabilities: boundedList(CapabilityInput, MAX_CAPABILITIES)
      .transform((inputs) => inputs.map(toCapability))
      .refine(
        (capabilities) => jsonBytes(capabilities) <= CONVERSATION_LIMITS.capabilityBytes,
        `must be at most ${CONVERSATION_LIMITS.capabilityBytes / 1024} KiB`,
      )
      .describe("What other agents can find the conversation's agent by: names, or whole capabilities"),
    permissions: boundedList(Permission, Permission.options.length).describe(
      "What the model's tools may do: read, write, execute, message. With no permissions, the model has no tools",
    ),
  })
  .partial();
export type EquipConversationInput = z.output<typeof EquipConversationInput>;

export const CreateConversationInput = NewConversationFields.extend({
  ...EquipConversationInput.shape,
  persona: Id.optional().describe('The persona that answers'),
});
export type CreateConversationInput = z.output<typeof CreateConversationInput>;

export const SendMessageInput = z
  .strictObject({
    text: TextOrBlob.describe('The message'),
    whenBusy: z.enum(['queue', 'reject', 'interrupt']).default('queue').describe('What to do while a turn is open'),
    images: boundedList(ImageInput, CONVERSATION_LIMITS.images)
      .optional()
      .describe('Images in base64, alone or as data URLs'),
    files: boundedList(z.strictObject({ path: Text, content: TextOrBlob }), CONVERSATION_LIMITS.files)
      .optional()
      .describe('Files for the model to read, each with a path and its content'),
    system: TextOrBlob.optional().describe('A system instruction for this turn'),
    settings: ModelTuning.optional().describe(
      'temperature, maxOutputTokens, reasoningEffort or contextTokens, for this turn',
    ),
  })
  .refine((message) => !isEmptyMessage(message), {
    path: ['text'],
    message: 'must not be empty, unless the message has images or files',
  });
/** The input as its decision gets it: lifecycle has replaced each blob with the blob's text. */
export type SendMessageInput = WithBlobsInlined<z.output<typeof SendMessageInput>>;

function isEmptyMessage({ text, images, files }: { text: TextOrBlob; images?: unknown[]; files?: unknown[] }): boolean {
  const isBlank = typeof text === 'string' && !/\S/.test(text);
  return isBlank && !images?.length && !files?.length;
}

export const AbortTurnInput = z.strictObject({
  all: z.boolean().optional().describe('End the queued turns too'),
  turn: MessageIndex.optional().describe('Do nothing unless this is the first open turn'),
});
export type AbortTurnInput = z.output<typeof AbortTurnInput>;

export const RetryTurnInput = z.strictObject({
  turn: MessageIndex.optional().describe('The turn to open again; by default the last turn that did not complete'),
});
export type RetryTurnInput = z.output<typeof RetryTurnInput>;

export const RenameConversationInput = z.strictObject({ title: Name.describe('The new title') });
export type RenameConversationInput = z.output<typeof RenameConversationInput>;

export const TagConversationInput = z.strictObject({
  add: Tags.default([]).describe('Tags to add'),
  remove: Tags.default([]).describe('Tags to remove'),
});
export type TagConversationInput = z.output<typeof TagConversationInput>;

/** The input of both `approve` and `reject`. */
export const ReviewToolCallsInput = z.strictObject({
  call: boundedList(Name, CONVERSATION_LIMITS.calls)
    .min(1, 'must not be empty')
    .optional()
    .describe('The ids of the tool calls; by default, all calls that wait'),
  note: boundedText(MAX_NOTE_CHARS).optional().describe('Your reason. The model is told the reason for a rejection'),
});
export type ReviewToolCallsInput = z.output<typeof ReviewToolCallsInput>;

export const TellAgentInput = z.strictObject({
  to: Id.describe('The conversation whose agent gets the message'),
  text: boundedText(MAX_TELL_CHARS).describe('The message'),
  capability: Name.optional().describe('Refuse unless that agent has this capability or tool'),
  lease: Name.optional().describe('For a worker: the lease of the turn whose first open tool call sends the message'),
});
export type TellAgentInput = z.output<typeof TellAgentInput>;
