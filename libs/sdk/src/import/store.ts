import { conversation, CONVERSATION_LIMITS, isError, jsonBytes, v2Message, type Message } from '@wakeline/domain';
import type { ClientCalls } from '../client/calls.js';
import { pages } from '../client/pages.js';
import type { OldMessage } from './fields.js';
import type { OldRecord } from './record.js';

const PART_BYTES = 256 * 1024;

interface Part {
  index: number;
  messages: OldMessage[];
}

/** Sends whatever of a record is not there yet. */
export async function store(client: ClientCalls, record: OldRecord, pool: string | undefined): Promise<void> {
  const { id, head, fingerprint, total } = record;
  let stored = 0;
  try {
    for (const part of partsOf(record)) {
      if (part.index > 0 && part.index + part.messages.length <= stored) continue;
      const first = part.index === 0 && { ...head, pool };
      stored = (await client.conversations.import(id, { ...first, fingerprint, total, ...part })).entity.messageCount;
      if (stored >= total) return;
    }
  } catch (error) {
    if (!isError(error, 'exists') || !(await hasSameMessages(client, record))) throw error;
  }
}

function* partsOf(record: OldRecord): Generator<Part> {
  let part: Part = { index: 0, messages: [] };
  let bytes = jsonBytes(record.head);
  for (const message of record.messages()) {
    const size = jsonBytes(message);
    const { length } = part.messages;
    // A large head goes alone, since it and the first message may not fit in one request.
    const full = bytes + size > PART_BYTES && (length > 0 || bytes > 512);
    if (full || length === CONVERSATION_LIMITS.importedMessages) {
      yield part;
      [part, bytes] = [{ index: part.index + length, messages: [] }, 0];
    }
    part.messages.push(message);
    bytes += size;
  }
  yield part;
}

/** An export has another fingerprint than the conversation that it came from, which may have none. */
async function hasSameMessages(client: ClientCalls, record: OldRecord): Promise<boolean> {
  const { id, total } = record;
  const { messageCount, state } = await client.conversations.get(id);
  if (messageCount !== total || state === 'importing') return false;
  const ours = record.messages();
  for await (const page of pages<Message>(client, conversation.name, 'messages', { id })) {
    for (const message of page) {
      const next = ours.next();
      if (next.done) return true;
      if (said(next.value) !== said(message)) return false;
    }
  }
  return ours.next().done === true;
}

/** The role is the exported one, since earlier releases stored a `tool` or an `agent` message as a user's. */
function said(message: OldMessage): string {
  const { role, text, images = [] } = v2Message({ ...message, index: 0 });
  return JSON.stringify([role, text, images]);
}
