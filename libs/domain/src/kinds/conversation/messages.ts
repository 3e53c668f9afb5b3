// Reads a conversation's messages and ended turns out of its events. The fold, the view, the stream of replies and the
// workers all use these functions, so they agree on what each event adds.
import { z } from 'zod';
import { Time, type CloudEvent, type Inflated } from '../../core/index.js';
import { ImportedMessage, TurnReport, UserMessage } from './events.js';
import type { ConversationChange, ConversationData, TurnEnding } from './events.js';

const BYTES_PER_TOKEN = 3.5;

/** A message of a conversation. Its long texts may be references to blobs. */
export const StoredMessage = z.object({
  index: z.int(),
  ...ImportedMessage.shape,
  ...UserMessage.shape,
  at: Time.optional().describe('When the message was stored. An imported message has its own time, if any, in `extra`'),
  by: z.string().optional().describe('Who sent the message'),
});
export type StoredMessage = z.infer<typeof StoredMessage>;

/** A message whose blobs have been read. */
export type Message = Inflated<StoredMessage>;

/** A turn that has ended. */
export const Turn = TurnReport.extend({ endedAt: Time });
export type Turn = z.infer<typeof Turn>;

/** The messages that an event adds, in order of index. */
export function messagesOf(change: ConversationChange, event: CloudEvent): StoredMessage[] {
  const { name, data } = change;
  const { time: at, authid: by } = event;
  switch (name) {
    case 'created':
      return numberMessages(data.messages ?? [], 0);
    case 'imported':
      return numberMessages(data.messages, data.index);
    case 'sent': {
      const { index, title, interrupts, settled, ...userMessage } = data;
      const abortedReply = interrupts ? messagesOfEnding(interrupts, at) : [];
      return [...abortedReply, { index, role: 'user', ...userMessage, at, by }];
    }
    case 'ended':
      return messagesOfEnding(data, at);
    case 'called': {
      const { index, text = '', turn, calls } = data;
      return [{ index, role: 'model', text, at, turn, calls, ...replyMetadataOf(data) }];
    }
    case 'returned': {
      const { index, output, ...callFields } = data;
      return [{ index, role: 'tool', text: output, at, ...callFields }];
    }
    case 'told':
      return [{ index: data.index, role: 'agent', text: data.text, at, by, turn: data.turn, to: data.to }];
    case 'refused':
      return [{ index: data.index, role: 'error', text: data.message, at, to: data.to, reason: data.reason }];
    default:
      return [];
  }
}

function numberMessages(messages: ConversationData<'imported'>['messages'], firstIndex: number): StoredMessage[] {
  return messages.map((message, offset) => ({ index: firstIndex + offset, ...message }));
}

/** A turn's ending adds the model's reply if that has any text, and then the error if there is one. */
function messagesOfEnding(ending: TurnEnding, at: string): StoredMessage[] {
  const { index, text, error, turn, outcome, keepsMessage } = ending;
  const messages: StoredMessage[] = [];
  if (text) messages.push({ index, role: 'model', text, at, turn, outcome, ...replyMetadataOf(ending) });
  if (error) {
    messages.push({
      index: index + messages.length,
      role: 'error',
      text: error.message,
      at,
      turn,
      reason: error.reason,
      ...(keepsMessage && { keepsMessage }),
    });
  }
  return messages;
}

type ReplyMetadata = Pick<StoredMessage, 'finishReason' | 'providerData'>;

/** A model's message has a `finishReason` only if the reply is truncated. */
function replyMetadataOf({ finishReason, providerData }: ReplyMetadata): ReplyMetadata {
  const metadata: ReplyMetadata = {};
  if (whyCut(finishReason)) metadata.finishReason = finishReason;
  if (providerData) metadata.providerData = providerData;
  return metadata;
}

/** The turns that an event ends: the first open turn, and any queued turns that were aborted with it. */
export function turnsOf(change: ConversationChange, { time: endedAt }: CloudEvent): Turn[] {
  const ending = turnEndingOf(change);
  if (!ending) return [];

  const firstTurn = { ...TurnReport.parse(ending), endedAt };
  const neverStarted = { attempt: 0, outcome: 'aborted', inputTokens: 0, outputTokens: 0, durationMs: 0 } as const;
  const skippedTurns = (ending.skipped ?? []).map((turn) => ({ turn, ...neverStarted, endedAt }));
  return [firstTurn, ...skippedTurns];
}

/** The ending of a turn, if the event has one. A user's message has one if it interrupted a turn. */
export function turnEndingOf({ name, data }: ConversationChange): TurnEnding | undefined {
  if (name === 'ended') return data;
  if (name === 'sent') return data.interrupts;
  return undefined;
}

/**
 * The model's reply, if the event ends a call of the model: either the turn's last reply, or a reply with tool calls.
 */
export function replyOf(change: ConversationChange): Pick<TurnEnding, 'turn' | 'text' | 'lease'> | undefined {
  return change.name === 'called' ? change.data : turnEndingOf(change);
}

/**
 * The key by which to sort messages for a model or a reader, so that each reply follows the message that it answers.
 * The log's order differs, because a queued message is stored before the reply to the earlier message.
 */
export function placeOf({ turn, index }: Pick<Message, 'turn' | 'index'>): number {
  return turn ?? index;
}

/** Why a reply is truncated, in words for a reader. Returns nothing if the model finished the reply. */
export function whyCut(finishReason: string | undefined): string | undefined {
  if (finishReason === 'length') return 'The reply reached its limit of tokens';
  if (finishReason === 'content-filter') return "The provider's content filter cut the reply off";
  return undefined;
}

/**
 * Estimates the model tokens of a text that no provider has counted. For most text the estimate is on the high side.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}
