import type { Fields } from '../fields.js';
import { epochMs } from '../time.js';
import { branchTo, fieldsOf, objectsIn } from './branch.js';

const LEADING_THINKING = /^\s*<details type="reasoning"[^]*?<\/details>\s*/;

/** A chat that Open WebUI has exported, as a V2 record. In its older format, the record is the chat itself. */
export function fromOpenWebUi(given: Fields): Fields {
  const chat = fieldsOf(given.chat ?? given);
  const history = fieldsOf(chat.history);
  const nodes = new Map(Object.entries(fieldsOf(history.messages)).map(([id, node]) => [id, fieldsOf(node)]));
  const branch = nodes.size > 0 ? branchTo(history.currentId, nodes, 'parentId') : objectsIn(chat.messages);
  return {
    id: given.id,
    title: given.title ?? chat.title,
    timestamp: given.created_at ?? chat.timestamp,
    lastUpdated: given.updated_at,
    messages: branch.map(messageOf),
    metadata: { tags: fieldsOf(given.meta).tags ?? [], archived: given.archived === true },
  };
}

function messageOf({ role, content, timestamp, model, files }: Fields): Fields {
  const isInlineImage = ({ url }: Fields): boolean => typeof url === 'string' && url.startsWith('data:image/');
  const images = objectsIn(files).filter(isInlineImage);
  const attachments = objectsIn(files).filter((file) => !isInlineImage(file));
  return {
    role,
    content: role === 'assistant' && typeof content === 'string' ? content.replace(LEADING_THINKING, '') : content,
    timestamp: typeof timestamp === 'number' ? epochMs(timestamp) : undefined,
    model,
    images: images.length > 0 ? images.map(({ url }) => url) : undefined,
    attachments: attachments.length > 0 ? attachments : undefined,
  };
}
