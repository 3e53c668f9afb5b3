import { stringifyExact } from '@wakeline/domain';
import type { Fields } from '../fields.js';
import { epochMs } from '../time.js';
import { branchTo, fieldsOf, objectsIn } from './branch.js';
import { callOf, nameOf, resultOf } from './calls.js';

/** The model's thinking, and what ChatGPT told it about the user. The page shows none of these as a message. */
const HIDDEN_CONTENT = ['thoughts', 'reasoning_recap', 'user_editable_context', 'model_editable_context'];

/** ChatGPT marks a citation with private characters, around ids that only its own page can resolve. */
const CITATION = / ?\uE200(?:file)?cite\uE202[^\uE200\uE201]*\uE201/g;

/** A conversation of ChatGPT's `conversations.json`, as a V2 record. */
export function fromChatGpt(given: Fields): Fields {
  const nodes = new Map(Object.entries(fieldsOf(given.mapping)).map(([id, node]) => [id, fieldsOf(node)]));
  const messages: Fields[] = [];
  let openCall: Fields | undefined;
  for (const node of branchTo(given.current_node, nodes, 'parent')) {
    const { id, author, recipient = 'all', create_time: time, ...message } = fieldsOf(node.message);
    const { role, name } = fieldsOf(author);
    const [content, metadata] = [fieldsOf(message.content), fieldsOf(message.metadata)];
    if (!role || metadata.is_visually_hidden_from_conversation) continue;
    if (HIDDEN_CONTENT.includes(content.content_type as string)) continue;
    const text = textOf(content, objectsIn(metadata.attachments)).replace(CITATION, '');
    const known = {
      timestamp: typeof time === 'number' ? epochMs(time) : undefined,
      model: metadata.model_slug,
      attachments: metadata.attachments,
    };
    if (role === 'assistant' && recipient !== 'all' && recipient !== null) {
      openCall = callOf(id, recipient, text);
      messages.push({ role, text: '', calls: [openCall], ...known });
    } else if (role === 'tool') {
      messages.push({ ...resultOf(openCall ?? { tool: nameOf(name) }, text), ...known });
      openCall = undefined;
    } else if (text) {
      messages.push({ role, text, ...known });
    }
  }
  return {
    id: given.conversation_id ?? given.id,
    title: given.title,
    timestamp: given.create_time,
    lastUpdated: given.update_time,
    messages,
    metadata: { archived: given.is_archived === true },
  };
}

function textOf(content: Fields, attachments: Fields[]): string {
  const fileNames = new Map(attachments.map(({ id, name }) => [id, name]));
  if (Array.isArray(content.parts)) return content.parts.map((part) => textOfPart(part, fileNames)).join('\n');
  const text = content.text ?? content.result;
  return typeof text === 'string' ? text : stringifyExact(content);
}

/** An image or a recording is a file beside the export, which its part only points to. */
function textOfPart(part: unknown, fileNames: Map<unknown, unknown>): string {
  if (typeof part === 'string') return part;
  const { text, asset_pointer: pointer, content_type: type } = fieldsOf(part);
  if (typeof text === 'string') return text;
  if (typeof pointer !== 'string') return `[${nameOf(type)}]`;
  const fileId = pointer.slice(pointer.lastIndexOf('/') + 1);
  const name = fileNames.get(fileId);
  return `[File: ${typeof name === 'string' ? name : fileId}]`;
}
