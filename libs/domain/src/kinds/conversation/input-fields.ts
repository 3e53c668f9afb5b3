// The fields that the inputs of several conversation commands and queries share.
import { z } from 'zod';
import { between, DEFAULT_POOL, Id, list, Name, text } from '../../core/index.js';
import { MAX_MESSAGE_INDEX, Mode } from './events.js';
import { CONVERSATION_LIMITS } from './limits.js';

/** A message's index. It also names a turn: the turn that the user's message with that index opened. */
export const MessageIndex = between(0, MAX_MESSAGE_INDEX);

export const Tag = text(CONVERSATION_LIMITS.tagChars).regex(/\S/, 'must not be empty');
export const Tags = list(Tag, CONVERSATION_LIMITS.tags);

/** The fields of both commands that create a conversation: `create` and `import`. */
export const NewConversationFields = z.strictObject({
  mode: Mode.default('chat').describe('What the conversation is for'),
  title: Name.optional().describe('By default, the beginning of the first message'),
  tags: Tags.default([]).describe('Tags to find the conversation by'),
  pool: Id.default(DEFAULT_POOL).describe('The pool of workers that answers'),
});
