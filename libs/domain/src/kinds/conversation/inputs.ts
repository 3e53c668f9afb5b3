import { z } from 'zod';
import {
  between,
  ById,
  Content,
  DEFAULT_POOL,
  Id,
  jsonBytes,
  list,
  Name,
  Paged,
  Parts,
  Position,
  text,
  Text,
  Time,
  TtlMs,
} from '../../core/index.js';
import { Capability } from '../agent/inputs.js';
import { Tuning } from '../settings/values.js';
import { MessageRole, Mode, Outcome, Sender, StoredCall } from './events.js';
import { FailureReason } from './failures.js';
import { ConversationState } from './summary.js';
import { Permission } from './tools.js';

export const CONVERSATION_LIMITS = {
  tags: 32,
  tagChars: 64,
  images: 16,
  files: 32,
  openTurns: 32,
  participatingAgents: 32,
  importedMessages: 1000,
  /** In one imported message. */
  importedCalls: 128,
  chunkChars: 32 * 1024,
  replyChars: 2 * 1024 * 1024,
  capabilityBytes: 16 * 1024,
  /** For each permission. */
  mcpTools: 512,
  agentMessageChars: 16_384,
  /** In one reply of a model. */
  calls: 16,
  callBytes: 192 * 1024,
  /** A turn's model asks for tools at most this often. */
  steps: 50,
  resultChars: 64_000,
} as const;

const Index = between(0, 2 ** 31 - 1);
const Tokens = between(0, 1e9);
const Tag = text(CONVERSATION_LIMITS.tagChars).regex(/\S/, 'must not be empty');
const Tags = list(Tag, CONVERSATION_LIMITS.tags);
const lease = Name.describe('The lease that claim gave');

const DATA_URL = /^data:[^,]{0,128};base64,/;
const IMAGE_HEAD_CHARS = 256;
const IMAGE_STARTS = { iVBORw0KGg: 'png', '/9j/': 'jpeg', R0lGOD: 'gif', UklGR: 'webp' };

/** An image is base64, alone or in a data URL. Any other URL is none: a worker fetches nothing for a user. */
export function readImage(image: string): { mediaType: string; data: string } | undefined {
  const type = typeOfImage(image);
  return type ? { mediaType: `image/${type}`, data: image.replace(DATA_URL, '').replace(/\s+/g, '') } : undefined;
}

/** It makes no copy of the text, so that a large one that is no image is cheap to refuse. */
function typeOfImage(image: string): string | undefined {
  const data = image.replace(DATA_URL, '');
  const head = data.trimStart().slice(0, IMAGE_HEAD_CHARS).replace(/\s+/g, '');
  const type = Object.entries(IMAGE_STARTS).find(([start]) => head.startsWith(start))?.[1];
  return /[^\w\s+/=-]/.test(data) ? undefined : type;
}

export const Image = Content.refine(
  (image) => typeof image !== 'string' || typeOfImage(image) !== undefined,
  'must be a PNG, JPEG, GIF or WebP image in base64, alone or as a data URL',
);

const Opening = z.strictObject({
  mode: Mode.default('chat').describe('What it is for'),
  title: Name.optional().describe('Unless given, it comes from the first message'),
  tags: Tags.default([]).describe('Tags to find it by'),
  pool: Id.default(DEFAULT_POOL).describe('The workers that answer it'),
});

export const Equip = z
  .strictObject({
    capabilities: list(z.union([Name, Capability.partial({ version: true })]), 32)
      .transform((given) =>
        given.map((one): Capability => ({ version: '1', ...(typeof one === 'string' ? { name: one } : one) })),
      )
      .refine(
        (all) => jsonBytes(all) <= CONVERSATION_LIMITS.capabilityBytes,
        `must be at most ${CONVERSATION_LIMITS.capabilityBytes / 1024} KiB`,
      )
      .describe('What other agents can find it by: names, or whole capabilities'),
    permissions: list(Permission, 4).describe(
      'What its tools may do: read, write, execute, message. Without any it has no tools',
    ),
  })
  .partial();

export const Create = Opening.extend({ ...Equip.shape, persona: Id.optional().describe('The persona that answers') });

export const Send = z
  .strictObject({
    text: Content.describe('The message'),
    whenBusy: z.enum(['queue', 'reject', 'interrupt']).default('queue').describe('What to do while a turn is open'),
    images: list(Image, CONVERSATION_LIMITS.images).optional().describe('In base64, alone or as data URLs'),
    files: list(z.strictObject({ path: Text, content: Content }), CONVERSATION_LIMITS.files)
      .optional()
      .describe('Context for the model, each with a path and its content'),
    system: Content.optional().describe('A system instruction for this turn'),
    settings: Tuning.optional().describe(
      'temperature, maxOutputTokens, reasoningEffort or contextTokens, for this turn',
    ),
  })
  .refine(({ text, images, files }) => typeof text !== 'string' || /\S/.test(text) || images?.length || files?.length, {
    path: ['text'],
    message: 'must not be empty, unless the message has images or files',
  });

export const Abort = z.strictObject({
  all: z.boolean().optional().describe('End the queued turns too'),
  turn: Index.optional().describe('Do nothing unless this is the first open turn'),
});
export const Retry = z.strictObject({ turn: Index.optional().describe('By default the last that did not complete') });
export const Rename = z.strictObject({ title: Name.describe('The new title') });
export const Retag = z.strictObject({
  add: Tags.default([]).describe('Tags to add'),
  remove: Tags.default([]).describe('Tags to take off'),
});
export const Nothing = z.strictObject({});

export const Decide = z.strictObject({
  call: list(Name, CONVERSATION_LIMITS.calls)
    .min(1, 'must not be empty')
    .optional()
    .describe('These calls; by default all that wait'),
  note: text(1024).optional().describe('Why. The model is told it with a rejection'),
});

export const Tell = z.strictObject({
  to: Id.describe('The conversation whose agent gets it'),
  text: text(4 * CONVERSATION_LIMITS.agentMessageChars).describe('The message'),
  capability: Name.optional().describe('Refuse unless that agent has this capability or tool'),
  lease: lease.optional().describe('For a worker: the turn whose first open call this is'),
});

export const Discover = z.strictObject({
  lease,
  mcpTools: z
    .partialRecord(Permission, list(text(64), CONVERSATION_LIMITS.mcpTools))
    .describe('Their names, by the permission that each needs'),
});

export const Result = z.strictObject({
  lease,
  call: Name,
  output: text(CONVERSATION_LIMITS.resultChars),
  failed: z.boolean().default(false),
});

/** The fields of an exported message that mean the same again after an import. */
export const MessageDetails = z
  .strictObject({
    files: list(z.object({ path: Text, content: Content }), CONVERSATION_LIMITS.files),
    system: Content,
    from: Sender.extend({
      conversation: Id,
      agent: Id,
      letter: Name,
      permissions: list(Permission, CONVERSATION_LIMITS.calls),
    }),
    to: Id,
    calls: list(
      z.object({ call: Name, tool: Name, input: Content, state: StoredCall.shape.state }),
      CONVERSATION_LIMITS.importedCalls,
    ),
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
  turn: Index.optional(),
  extra: Content.optional(),
});

export const Import = Opening.extend({
  fingerprint: Name.describe('A hash of the whole record, by which a repeat is known'),
  total: Index.describe('How many messages the record has'),
  index: Index.default(0).describe('The index of the first of these messages'),
  messages: list(MessageToImport, CONVERSATION_LIMITS.importedMessages),
  originalId: Text.optional().describe("The record's own id, where that can't be used"),
  createdAt: Time.optional(),
  updatedAt: Time.optional(),
  archived: z.boolean().default(false),
  participatingAgents: list(Name, CONVERSATION_LIMITS.participatingAgents).default([]),
  extra: Content.optional().describe("The record's other fields, as JSON text"),
}).refine(({ index, messages, total }) => index + messages.length <= total, {
  path: ['messages'],
  message: 'must not go past total',
});

export const Claim = z.strictObject({
  worker: Name.describe('Which process this is'),
  pool: Id.default(DEFAULT_POOL).describe("The worker's pool"),
  agent: Id.describe("An id for its agent. The one to use is the reply's `entity.agent`"),
  ttlMs: TtlMs,
});

export const Held = z.strictObject({ lease });

export const Write = z.strictObject({
  lease,
  offset: between(0, CONVERSATION_LIMITS.replyChars).describe('Where this text begins in the reply, in UTF-16 units'),
  text: text(CONVERSATION_LIMITS.chunkChars),
  after: Position.default(0).describe('The `sequence` that the write before this one got'),
  call: z
    .strictObject({ provider: Name, model: Name, inputTokens: Tokens, trimmed: Index.optional() })
    .optional()
    .describe('With offset 0: what to record should the turn be aborted'),
});

export const Finish = z.strictObject({
  lease,
  outcome: z.enum(['completed', 'interrupted', 'failed']),
  text: Content.optional(),
  written: between(1, CONVERSATION_LIMITS.replyChars)
    .optional()
    .describe('In place of a long text: the length of what was written'),
  error: z.strictObject({ reason: FailureReason, message: text(1024) }).optional(),
  provider: Name.optional(),
  model: Name.optional(),
  inputTokens: Tokens.default(0),
  outputTokens: Tokens.default(0),
  estimated: z.boolean().optional(),
  durationMs: between(0, 1e12).optional(),
  trimmed: Index.optional(),
  finishReason: Name.optional(),
  warning: text(1024).optional(),
  providerData: Content.optional().describe("JSON text to keep with the reply, such as the model's reasoning"),
  keepsMessage: z.boolean().optional().describe("The user's message did not cause the error"),
  calls: list(
    z.strictObject({
      tool: Name,
      input: text(CONVERSATION_LIMITS.callBytes),
      permission: Permission.optional(),
      metadata: text(CONVERSATION_LIMITS.callBytes).optional(),
      cut: z.boolean().optional().describe("The reply's limit cut its input off, so it is denied"),
    }),
    CONVERSATION_LIMITS.calls,
  )
    .min(1)
    .refine(
      (calls) => jsonBytes(calls) <= CONVERSATION_LIMITS.callBytes,
      `must be at most ${CONVERSATION_LIMITS.callBytes / 1024} KiB`,
    )
    .optional()
    .describe('The tools that the model asks for, each with the permission that it needs. The turn then goes on'),
});

export const ConversationFilter = Paged.omit({ at: true }).extend({
  search: Name.optional().describe('With words that begin with each of these, in the title, the tags or the messages'),
  tag: z
    .union([Tag, list(Tag, 16)], 'must be a tag, or a list of at most 16')
    .optional()
    .describe('With all these tags'),
  mode: Mode.optional().describe('Of this mode'),
  capability: Name.optional().describe('Whose agent has a capability or tool of this name'),
  state: ConversationState.exclude(['deleted']).optional().describe('In this state'),
  owner: Name.optional().describe("Of this owner; only an admin sees others'"),
  pool: Id.optional().describe('Of this pool'),
  archived: z.boolean().optional().describe('Only archived ones'),
  includeArchived: z.boolean().optional().describe('Archived ones too'),
  oldestFirst: z.boolean().optional().describe('Begin with the one that changed longest ago'),
});
export type ConversationFilter = z.output<typeof ConversationFilter>;

export const Messages = Parts.extend({ from: Index.optional().describe('Begin at this index') });

export const Follow = ById.extend({
  after: Position.optional().describe('Begin after this position, such as that of a send; by default, now'),
  cursor: Name.optional().describe('Go on from here'),
  waitMs: between(0, 5000).default(0).describe('For a page: how long to wait for its first item'),
});

const ExportFormatName = z.enum(['json', 'markdown']);
export const Export = ById.extend({ format: ExportFormatName.default('json').describe('V2 JSON, or Markdown') });
