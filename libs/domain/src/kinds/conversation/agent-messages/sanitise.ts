import { cutText } from '../../../core/index.js';
import { CONVERSATION_LIMITS } from '../limits.js';

const TRUNCATION_NOTE = '\n[The rest was cut off]';

/**
 * Characters that a reader can't see, or that change how the rest of a text is shown. Newlines and tabs are exempt. So
 * are the two joiners and U+FE0F, which some scripts and emoji need.
 */
const HIDDEN_CHARACTERS = /(?!\n|\t|\u200c|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

/**
 * Cleans a message from one agent to another, so that it can't carry text that a model would read and a person would
 * not see. A message that is too long is truncated.
 */
export function sanitiseAgentMessage(text: string): string {
  const visibleText = text.replace(/\r\n?/g, '\n').replace(HIDDEN_CHARACTERS, '');
  const maxChars = CONVERSATION_LIMITS.agentMessageChars;
  if (visibleText.length <= maxChars) return visibleText;
  return cutText(visibleText, 0, maxChars - TRUNCATION_NOTE.length) + TRUNCATION_NOTE;
}
