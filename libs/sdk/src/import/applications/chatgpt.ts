import { stringifyWithLargeNumbers } from '@wakeline/domain';
import { objectOrEmpty, objectsIn, type JsonObject } from '../json-object.js';
import { toEpochMs } from '../read-time.js';
import { branchTo, readNodesById } from './message-tree.js';
import { buildToolCall, buildToolResult, toSafeName } from './tool-calls.js';

/**
 * The model's thinking, and what ChatGPT told the model about the user. ChatGPT's page shows none of these as a
 * message.
 */
const HIDDEN_CONTENT_TYPES: unknown[] = [
  'thoughts',
  'reasoning_recap',
  'user_editable_context',
  'model_editable_context',
];

/** ChatGPT marks a citation with private-use characters, around ids that only its own page can resolve. */
const CITATION = / ?\uE200(?:file)?cite\uE202[^\uE200\uE201]*\uE201/g;

/** Converts a conversation of ChatGPT's `conversations.json` to a record in Wakeline's own file format (V2). */
export function convertChatGptRecord(record: JsonObject): JsonObject {
  const branch = branchTo(record.current_node, readNodesById(record.mapping), 'parent');
  const visibleMessages = branch.map((node) => objectOrEmpty(node.message)).filter(isVisible);
  return {
    id: record.conversation_id ?? record.id,
    title: record.title,
    timestamp: record.create_time,
    lastUpdated: record.update_time,
    messages: convertMessages(visibleMessages),
    metadata: { archived: record.is_archived === true },
  };
}

function isVisible({ author, content, metadata }: JsonObject): boolean {
  if (!objectOrEmpty(author).role || objectOrEmpty(metadata).is_visually_hidden_from_conversation) return false;
  return !HIDDEN_CONTENT_TYPES.includes(objectOrEmpty(content).content_type);
}

/** A tool call is an assistant's message whose recipient is the tool. The tool's next message is that call's result. */
function convertMessages(messages: JsonObject[]): JsonObject[] {
  const converted: JsonObject[] = [];
  let unansweredCall: JsonObject | undefined;

  for (const message of messages) {
    const { id, recipient, create_time: createTime } = message;
    const { role, name: authorName } = objectOrEmpty(message.author);
    const { model_slug: model, attachments } = objectOrEmpty(message.metadata);
    const text = textOfContent(objectOrEmpty(message.content), objectsIn(attachments)).replace(CITATION, '');
    const timestamp = typeof createTime === 'number' ? toEpochMs(createTime) : undefined;
    const details = { timestamp, model, attachments };

    const isToolCall = role === 'assistant' && (recipient ?? 'all') !== 'all';
    if (isToolCall) {
      unansweredCall = buildToolCall(id, recipient, text);
      converted.push({ role, text: '', calls: [unansweredCall], ...details });
    } else if (role === 'tool') {
      // A result with no call names only its tool. A safe name has only the characters that providers allow.
      const call = unansweredCall ?? { tool: toSafeName(authorName) };
      converted.push({ ...buildToolResult(call, text), ...details });
      unansweredCall = undefined;
    } else if (text) {
      converted.push({ role, text, ...details });
    }
  }
  return converted;
}

function textOfContent(content: JsonObject, attachments: JsonObject[]): string {
  if (Array.isArray(content.parts)) {
    const fileNamesById = new Map(attachments.map(({ id, name }) => [id, name]));
    return content.parts.map((part) => textOfPart(part, fileNamesById)).join('\n');
  }

  const text = content.text ?? content.result;
  return typeof text === 'string' ? text : stringifyWithLargeNumbers(content);
}

/**
 * An image or a recording is a file beside the export, and its part only points to that file. So the file's name stands
 * in for the part.
 */
function textOfPart(part: unknown, fileNamesById: Map<unknown, unknown>): string {
  if (typeof part === 'string') return part;

  const { text, asset_pointer: pointer, content_type: contentType } = objectOrEmpty(part);
  if (typeof text === 'string') return text;
  if (typeof pointer !== 'string') return `[${toSafeName(contentType)}]`;

  const fileId = pointer.slice(pointer.lastIndexOf('/') + 1);
  const fileName = fileNamesById.get(fileId);
  return `[File: ${typeof fileName === 'string' ? fileName : fileId}]`;
}
