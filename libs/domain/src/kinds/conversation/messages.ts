import { z } from 'zod';
import { CloudEvent, Time, type Inflated } from '../../core/index.js';
import { ImportedMessage, Said, TurnReport, type ConversationChange, type Ending } from './events.js';

export const StoredMessage = z.object({
  index: z.int(),
  ...ImportedMessage.shape,
  ...Said.shape,
  at: Time.optional().describe('When it was stored. An imported message has its own time, if any, in `extra`'),
  by: z.string().optional().describe('Who sent it'),
});
export type StoredMessage = z.infer<typeof StoredMessage>;
export type Message = Inflated<StoredMessage>;

export const Turn = TurnReport.extend({ endedAt: Time });
export type Turn = z.infer<typeof Turn>;

/** A message that was queued comes before the earlier reply in the log, and after it for a model or a reader. */
export function placeOf({ turn, index }: Pick<Message, 'turn' | 'index'>): number {
  return turn ?? index;
}

export function endingOf({ name, data }: ConversationChange): Ending | undefined {
  return name === 'ended' ? data : name === 'sent' ? data.interrupts : undefined;
}

/** What a model's call came to, if the event ends one: the turn's reply, or a step toward it. */
export function replyOf(change: ConversationChange): Pick<Ending, 'turn' | 'text' | 'lease'> | undefined {
  return change.name === 'called' ? change.data : endingOf(change);
}

/** What to tell a reader of a reply that the model did not finish. */
export function whyCut(finishReason: string | undefined): string | undefined {
  if (finishReason === 'length') return 'The reply reached its limit of tokens';
  return finishReason === 'content-filter' ? "The provider's content filter cut the reply off" : undefined;
}

type ReplyFields = Pick<StoredMessage, 'finishReason' | 'providerData'>;

function replyFields({ finishReason, providerData }: ReplyFields): ReplyFields {
  return { ...(whyCut(finishReason) && { finishReason }), ...(providerData && { providerData }) };
}

/** The messages that an event adds, in order of index. */
export function messagesOf(change: ConversationChange, { time: at, authid: by }: CloudEvent): StoredMessage[] {
  const { name, data } = change;
  if (name === 'created' || name === 'imported') {
    const first = name === 'imported' ? data.index : 0;
    return (data.messages ?? []).map((message, offset) => ({ index: first + offset, ...message }));
  }
  if (name === 'called')
    return [
      {
        index: data.index,
        role: 'model',
        text: data.text ?? '',
        at,
        turn: data.turn,
        calls: data.calls,
        ...replyFields(data),
      },
    ];
  if (name === 'returned') {
    const { index, output: text, ...rest } = data;
    return [{ index, role: 'tool', text, at, ...rest }];
  }
  if (name === 'told')
    return [{ index: data.index, role: 'agent', text: data.text, at, by, turn: data.turn, to: data.to }];
  if (name === 'refused')
    return [{ index: data.index, role: 'error', text: data.message, at, to: data.to, reason: data.reason }];
  const messages: StoredMessage[] = [];
  const ending = endingOf(change);
  if (ending) {
    const { index, text, error, turn, outcome, keepsMessage } = ending;
    if (text) messages.push({ index, role: 'model', text, at, turn, outcome, ...replyFields(ending) });
    if (error)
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
  if (name === 'sent') {
    const { index, title: _, interrupts: __, settled: ___, ...said } = data;
    messages.push({ index, role: 'user', ...said, at, by });
  }
  return messages;
}

/** The turns that an event ends. */
export function turnsOf(change: ConversationChange, { time: endedAt }: CloudEvent): Turn[] {
  const ending = endingOf(change);
  if (!ending) return [];
  const unstarted = { attempt: 0, outcome: 'aborted', inputTokens: 0, outputTokens: 0, durationMs: 0 } as const;
  return [TurnReport.parse(ending), ...(ending.skipped ?? []).map((turn) => ({ turn, ...unstarted }))].map((turn) => ({
    ...turn,
    endedAt,
  }));
}

/** Where no provider has counted. It errs on the high side for most text. */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3.5);
}
