import { isObject } from '@wakeline/domain';
import { invalid, type Fields } from '../fields.js';
import { fieldsOf } from './branch.js';
import { fromChatGpt } from './chatgpt.js';
import { fromClaude } from './claude.js';
import { fromOpenWebUi } from './open-webui.js';

/** Turns a chat application's own record into a V2 record. */
export function fromApplication(given: unknown): Fields & { messages: unknown[] } {
  if (!isObject(given)) invalid('A record must be an object');
  return converterFor(given)(given) as Fields & { messages: unknown[] };
}

function converterFor(given: Fields): (given: Fields) => Fields {
  if (isObject(given.mapping)) return fromChatGpt;
  if (Array.isArray(given.chat_messages)) return fromClaude;
  const chat = fieldsOf(given.chat ?? given);
  if (isObject(fieldsOf(chat.history).messages) || Array.isArray(chat.messages)) return fromOpenWebUi;
  return invalid('messages must be an array, unless the record is an export of ChatGPT, Claude or Open WebUI');
}
