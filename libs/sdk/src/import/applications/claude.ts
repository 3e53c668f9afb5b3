import { stringifyWithLargeNumbers } from '@wakeline/domain';
import { objectsIn, type JsonObject } from '../json-object.js';
import { readTime } from '../read-time.js';
import { branchTo } from './message-tree.js';
import { buildToolCall, buildToolResult, toSafeName } from './tool-calls.js';

const PARENT_KEY = 'parent_message_uuid';

/**
 * Converts a conversation of Claude's `conversations.json` to a record in Wakeline's own file format (V2). Older
 * exports have a plain list of messages, and newer exports have a tree.
 */
export function convertClaudeRecord(record: JsonObject): JsonObject {
  const messages = objectsIn(record.chat_messages);
  const nodesById = new Map(messages.map((message) => [message.uuid, message]));
  const isTree = messages.some((message) => message[PARENT_KEY] && nodesById.has(message[PARENT_KEY]));
  const branch = isTree ? branchTo(record.current_leaf_message_uuid, nodesById, PARENT_KEY) : messages;
  return {
    id: record.uuid,
    title: record.name,
    timestamp: record.created_at,
    lastUpdated: record.updated_at,
    messages: branch.flatMap(convertMessage),
  };
}

/** One of Claude's messages may become several. The first of those gets the original's time and attachments. */
function convertMessage(message: JsonObject, messageIndex: number): JsonObject[] {
  const [first, ...rest] = splitAtToolResults(message, messageIndex);
  const time = readTime('created_at', message.created_at);
  const timestamp = time ? Date.parse(time) : undefined;
  return [{ ...first, timestamp, ...convertAttachments(message) }, ...rest];
}

/**
 * Claude keeps several rounds of tool calls and results in one message, as blocks. In Wakeline, each result is a
 * message of its own, which follows the message that has its call. Blocks of thinking are left out.
 */
function splitAtToolResults(message: JsonObject, messageIndex: number): JsonObject[] {
  const blocks = objectsIn(message.content);
  const converted: JsonObject[] = [];
  const unansweredCalls: JsonObject[] = [];

  let pendingTexts: unknown[] = blocks.length > 0 ? [] : [message.text];
  let pendingCalls: JsonObject[] = [];
  const flushPending = (): void => {
    const calls = pendingCalls.length > 0 ? pendingCalls : undefined;
    converted.push({ role: message.sender, text: pendingTexts.join('\n\n'), calls });
    pendingTexts = [];
    pendingCalls = [];
  };

  for (const [blockIndex, block] of blocks.entries()) {
    if (block.type === 'text') {
      pendingTexts.push(block.text);
    } else if (block.type === 'tool_use') {
      const call = buildToolCall(block.id ?? `call-${messageIndex}-${blockIndex}`, block.name, block.input);
      pendingCalls.push(call);
      unansweredCalls.push(call);
    } else if (block.type === 'tool_result') {
      if (pendingCalls.length > 0) flushPending();
      // A result with no call names only its tool. A safe name has only the characters that providers allow.
      const call = takeAnsweredCall(unansweredCalls, block.tool_use_id) ?? { tool: toSafeName(block.name) };
      converted.push({ ...buildToolResult(call, textOfResult(block.content)), failed: block.is_error === true });
    }
  }

  const hasPending = pendingTexts.length > 0 || pendingCalls.length > 0;
  if (hasPending || converted.length === 0) flushPending();
  return converted;
}

/** Some exports give calls no ids. Their results then come in the order of the calls. */
function takeAnsweredCall(unansweredCalls: JsonObject[], callId: unknown): JsonObject | undefined {
  const index = callId ? unansweredCalls.findIndex(({ call }) => call === toSafeName(callId)) : 0;
  return index < 0 ? undefined : unansweredCalls.splice(index, 1)[0];
}

function textOfResult(content: unknown): string {
  if (typeof content === 'string') return content;
  return objectsIn(content)
    .map((part) => (typeof part.text === 'string' ? part.text : stringifyWithLargeNumbers(part)))
    .join('\n');
}

/**
 * Under `attachments`, the export has documents with their text, which Wakeline calls `files`. Under `files`, it has
 * only the names of other files, which are kept as `attachments`.
 */
function convertAttachments(message: JsonObject): JsonObject {
  const documents = objectsIn(message.attachments).map(({ file_name: path, extracted_content: content }) => ({
    path: path ?? '',
    content: content ?? '',
  }));
  const filesWithoutContent = objectsIn(message.files);
  return {
    files: documents.length > 0 ? documents : undefined,
    attachments: filesWithoutContent.length > 0 ? filesWithoutContent : undefined,
  };
}
