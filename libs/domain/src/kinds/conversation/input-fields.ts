// The fields that the inputs of several conversation commands and queries share.
import { z } from 'zod';
import { intBetween, DEFAULT_POOL, Id, boundedList, Name, boundedText } from '../../core/index.js';
import { MAX_MESSAGE_INDEX, ConversationMode } from './events.js';
import { CONVERSATION_LIMITS } from './limits.js';

/** A message's index. It also names a turn: the turn that the user's message with that index opened. */
export const MessageIndex = intBetween(0, MAX_MESSAGE_INDEX);

export const Tag = boundedText(CONVERSATION_LIMITS.tagChars).regex(/\S/, 'must not be empty');
export const Tags = boundedList(Tag, CONVERSATION_LIMITS.tags);

/** The fields of both commands that create a conversation: `create` and `import`. */
export const NewConversationFields = z.strictObject({
  mode: ConversationMode.default('chat').describe('What the conversation is for'),
  title: Name.optional().describe("The conversation's title; by default the beginning of the first message"),
  tags: Tags.default([]).describe('Tags to find the conversation by'),
  pool: Id.default(DEFAULT_POOL).describe('The pool of workers that answers'),
});
