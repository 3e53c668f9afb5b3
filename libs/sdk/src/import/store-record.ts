import { conversation, CONVERSATION_LIMITS, isError, jsonBytes, toV2Message, type Message } from '@wakeline/domain';
import type { ClientCalls } from '../client/client-calls.js';
import { pages } from '../client/pages.js';
import type { ImportedMessage } from './imported-message.js';
import type { ImportedRecord } from './read-record.js';

/** A batch is kept under this size, unless a single message is larger. */
const TARGET_BATCH_BYTES = 256 * 1024;
/** A header up to this size fits in one request with even the largest message. */
const MAX_SMALL_HEADER_BYTES = 512;

/** The messages that one `import` command carries. */
interface MessageBatch {
  /** The index of the first of these messages in the conversation. */
  index: number;
  messages: ImportedMessage[];
}

/**
 * Sends one imported record to Wakeline, in batches of messages. It skips the batches that Wakeline already has, which
 * is how an interrupted import resumes. It throws if the record's id belongs to a conversation with other messages.
 */
export async function storeRecord(
  client: ClientCalls,
  record: ImportedRecord,
  pool: string | undefined,
): Promise<void> {
  const { id, header, fingerprint, messageCount } = record;
  let storedCount = 0;
  try {
    for (const batch of splitIntoBatches(record)) {
      // The first batch is always sent, because its reply says how many messages Wakeline already has.
      const isFirst = batch.index === 0;
      if (!isFirst && batch.index + batch.messages.length <= storedCount) continue;

      const input = { ...(isFirst && { ...header, pool }), fingerprint, total: messageCount, ...batch };
      const { entity } = await client.conversations.import(id, input);
      storedCount = entity.messageCount;
      if (storedCount >= messageCount) return;
    }
  } catch (error) {
    const isAlreadyStored = isError(error, 'exists') && (await hasSameMessages(client, record));
    if (!isAlreadyStored) throw error;
  }
}

function* splitIntoBatches(record: ImportedRecord): Generator<MessageBatch> {
  let batch: MessageBatch = { index: 0, messages: [] };
  // The header travels with the first batch.
  let batchBytes = jsonBytes(record.header);

  for (const message of record.readMessages()) {
    const messageBytes = jsonBytes(message);
    const count = batch.messages.length;
    // A large header may go with no messages, because it and the first message may not fit in one request.
    const isWorthSending = count > 0 || batchBytes > MAX_SMALL_HEADER_BYTES;
    const wouldBeTooLarge = batchBytes + messageBytes > TARGET_BATCH_BYTES;
    if ((wouldBeTooLarge && isWorthSending) || count === CONVERSATION_LIMITS.importedMessages) {
      yield batch;
      batch = { index: batch.index + count, messages: [] };
      batchBytes = 0;
    }

    batch.messages.push(message);
    batchBytes += messageBytes;
  }
  yield batch;
}

/**
 * Whether the stored conversation with this id has the record's messages. Fingerprints can't show that: an export has
 * another fingerprint than the conversation that it came from, and a conversation that was never imported has none.
 */
async function hasSameMessages(client: ClientCalls, record: ImportedRecord): Promise<boolean> {
  const { id } = record;
  const stored = await client.conversations.get(id);
  if (stored.messageCount !== record.messageCount || stored.state === 'importing') return false;

  const messagesInFile = record.readMessages();
  for await (const page of pages<Message>(client, conversation.name, 'messages', { id })) {
    for (const storedMessage of page) {
      const next = messagesInFile.next();
      if (next.done) return true;
      if (comparisonKeyOf(next.value) !== comparisonKeyOf(storedMessage)) return false;
    }
  }
  return messagesInFile.next().done === true;
}

/**
 * The key has the role that an export (format V2) shows, because earlier releases stored a `tool` or an `agent` message
 * as a user's.
 */
function comparisonKeyOf(message: ImportedMessage): string {
  const { role, text, images = [] } = toV2Message({ ...message, index: 0 });
  return JSON.stringify([role, text, images]);
}
