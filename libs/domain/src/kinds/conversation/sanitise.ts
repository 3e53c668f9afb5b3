import { cutText } from '../../core/index.js';
import { CONVERSATION_LIMITS } from './inputs.js';

const CUT = '\n[The rest was cut off]';
const HIDDEN = /(?!\n|\t|\u200c|\u200d|\ufe0f)[\p{Cc}\p{Cf}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

/** Takes out what a reader can't see, or what changes how the rest is shown. Joiners and U+FE0F stay, as scripts and emoji need them. */
export function sanitise(text: string): string {
  const plain = text.replace(/\r\n?/g, '\n').replace(HIDDEN, '');
  return plain.length > CONVERSATION_LIMITS.agentMessageChars
    ? cutText(plain, 0, CONVERSATION_LIMITS.agentMessageChars - CUT.length) + CUT
    : plain;
}
