import { stringifyExact } from '@wakeline/domain';
import type { Fields } from '../fields.js';
import { readTime } from '../time.js';
import { branchTo, objectsIn } from './branch.js';
import { callOf, nameOf, resultOf } from './calls.js';

const PARENT = 'parent_message_uuid';

/** A conversation of Claude's `conversations.json`, as a V2 record. Older exports have a list, and newer ones a tree. */
export function fromClaude(given: Fields): Fields {
  const all = objectsIn(given.chat_messages);
  const nodes = new Map(all.map((message) => [message.uuid, message]));
  const isTree = all.some((message) => message[PARENT] && nodes.has(message[PARENT]));
  const branch = isTree ? branchTo(given.current_leaf_message_uuid, nodes, PARENT) : all;
  return {
    id: given.uuid,
    title: given.name,
    timestamp: given.created_at,
    lastUpdated: given.updated_at,
    messages: branch.flatMap(messagesOf),
  };
}

/** One of Claude's messages may hold several rounds of tool calls. Its thinking is left out. */
function messagesOf(message: Fields, index: number): Fields[] {
  const blocks = objectsIn(message.content);
  const messages: Fields[] = [];
  const unanswered: Fields[] = [];
  let texts: unknown[] = blocks.length > 0 ? [] : [message.text];
  let calls: Fields[] = [];
  const endMessage = (): void => {
    messages.push({ role: message.sender, text: texts.join('\n\n'), calls: calls.length > 0 ? calls : undefined });
    texts = [];
    calls = [];
  };
  for (const [place, block] of blocks.entries()) {
    if (block.type === 'text') texts.push(block.text);
    if (block.type === 'tool_use') {
      const call = callOf(block.id ?? `call-${index}-${place}`, block.name, block.input);
      calls.push(call);
      unanswered.push(call);
    }
    if (block.type === 'tool_result') {
      if (calls.length > 0) endMessage();
      const call = takeCall(unanswered, block.tool_use_id) ?? { tool: nameOf(block.name) };
      messages.push({ ...resultOf(call, textOfResult(block.content)), failed: block.is_error === true });
    }
  }
  if (texts.length + calls.length > 0 || messages.length === 0) endMessage();
  const time = readTime('created_at', message.created_at);
  return messages.with(0, { ...messages[0], timestamp: time && Date.parse(time), ...attachmentsOf(message) });
}

/** Some exports give calls no ids. Their results then come in the order of the calls. */
function takeCall(unanswered: Fields[], id: unknown): Fields | undefined {
  const index = id ? unanswered.findIndex(({ call }) => call === nameOf(id)) : 0;
  return index < 0 ? undefined : unanswered.splice(index, 1)[0];
}

function textOfResult(content: unknown): string {
  if (typeof content === 'string') return content;
  return objectsIn(content)
    .map((part) => (typeof part.text === 'string' ? part.text : stringifyExact(part)))
    .join('\n');
}

/** The export has the text of a document, and only the name of any other file. */
function attachmentsOf(message: Fields): Fields {
  const files = objectsIn(message.attachments).map(({ file_name: path, extracted_content: content }) => ({
    path: path ?? '',
    content: content ?? '',
  }));
  const named = objectsIn(message.files);
  return { files: files.length > 0 ? files : undefined, attachments: named.length > 0 ? named : undefined };
}
