import { objectOrEmpty, objectsIn, type JsonObject } from '../json-object.js';
import { toEpochMs } from '../read-time.js';
import { branchTo, readNodesById } from './message-tree.js';

/** Open WebUI puts the model's thinking before the reply, in an HTML element. */
const LEADING_THINKING = /^\s*<details type="reasoning"[^]*?<\/details>\s*/;

/**
 * Converts a chat that Open WebUI has exported to a record in Wakeline's own file format (V2). A newer export has the
 * chat under `chat`, and in an older export the record is the chat itself.
 */
export function convertOpenWebUiRecord(record: JsonObject): JsonObject {
  const chat = objectOrEmpty(record.chat ?? record);
  const history = objectOrEmpty(chat.history);
  const nodesById = readNodesById(history.messages);
  const branch = nodesById.size > 0 ? branchTo(history.currentId, nodesById, 'parentId') : objectsIn(chat.messages);
  return {
    id: record.id,
    title: record.title ?? chat.title,
    timestamp: record.created_at ?? chat.timestamp,
    lastUpdated: record.updated_at,
    messages: branch.map(convertMessage),
    metadata: { tags: objectOrEmpty(record.meta).tags ?? [], archived: record.archived === true },
  };
}

function convertMessage({ role, content, timestamp, model, files }: JsonObject): JsonObject {
  const images = objectsIn(files).filter(isInlineImage);
  const attachments = objectsIn(files).filter((file) => !isInlineImage(file));
  return {
    role,
    content: role === 'assistant' && typeof content === 'string' ? content.replace(LEADING_THINKING, '') : content,
    timestamp: typeof timestamp === 'number' ? toEpochMs(timestamp) : undefined,
    model,
    images: images.length > 0 ? images.map(({ url }) => url) : undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}

function isInlineImage({ url }: JsonObject): boolean {
  return typeof url === 'string' && url.startsWith('data:image/');
}
