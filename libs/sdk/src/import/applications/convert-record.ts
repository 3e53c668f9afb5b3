import { isObject } from '@wakeline/domain';
import { throwInvalid } from '../errors.js';
import { objectOrEmpty, type JsonObject } from '../json-object.js';
import { convertChatGptRecord } from './chatgpt.js';
import { convertClaudeRecord } from './claude.js';
import { convertOpenWebUiRecord } from './open-webui.js';

/**
 * Converts a conversation that a chat application has exported to a record in Wakeline's own file format (V2). The
 * importer calls this for any record that has no array of `messages`. The record's shape shows which application it is
 * from.
 */
export function convertApplicationRecord(record: unknown): JsonObject & { messages: unknown[] } {
  if (!isObject(record)) throwInvalid('A record must be an object');

  const convert = chooseConverter(record);
  return convert(record) as JsonObject & { messages: unknown[] };
}

function chooseConverter(record: JsonObject): (record: JsonObject) => JsonObject {
  if (isObject(record.mapping)) return convertChatGptRecord;
  if (Array.isArray(record.chat_messages)) return convertClaudeRecord;

  const chat = objectOrEmpty(record.chat ?? record);
  if (isObject(objectOrEmpty(chat.history).messages) || Array.isArray(chat.messages)) return convertOpenWebUiRecord;

  return throwInvalid('messages must be an array, unless the record is an export of ChatGPT, Claude or Open WebUI');
}
