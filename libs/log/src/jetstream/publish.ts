import { MsgHdrsImpl, nuid, type NatsConnection } from '@nats-io/transport-node';

export const EXPECTED_SUBJECT_SEQUENCE = 'Nats-Expected-Last-Subject-Sequence';

type Headers = Record<string, string[]>;

export interface Message {
  subject: string;
  body: Uint8Array;
  headers?: Headers | undefined;
}

export interface PublishRefusal {
  /** JetStream's error code, or 0 if the client would not send the message. */
  code: number;
  description: string;
}

/** The first message's sequence, or why nothing was stored. `unclear` means that no answer came. */
export type PublishResult = number | PublishRefusal | 'unclear';

interface Ack {
  seq?: number;
  count?: number;
  error?: { err_code: number; description: string };
}

/**
 * Stores one or more messages at consecutive sequences, all or none. Several messages go as an atomic batch,
 * which costs the server one sync of its disk. It never throws.
 */
export async function publishAtomically(
  nats: NatsConnection,
  messages: readonly Message[],
  timeoutMs: number,
): Promise<PublishResult> {
  const batch = messages.length > 1 ? withBatchHeaders(messages) : [...messages];
  // Only the last message is acknowledged. It commits the batch.
  const commit = batch.pop();
  if (!commit) return { code: 0, description: 'there is no message to store' };

  try {
    for (const { subject, body, headers = {} } of batch) {
      nats.publish(subject, body, { headers: MsgHdrsImpl.fromRecord(headers) });
    }
  } catch (error) {
    // The server drops a batch that is never committed.
    return { code: 0, description: String(error) };
  }

  const ack = await requestAck(nats, commit, timeoutMs);
  if (ack?.error) return { code: ack.error.err_code, description: ack.error.description };
  if (!ack?.seq || (ack.count ?? 1) !== messages.length) return 'unclear';
  // The acknowledgement has the sequence of the last message.
  return ack.seq - messages.length + 1;
}

function withBatchHeaders(messages: readonly Message[]): Message[] {
  const batchId = [nuid.next()];
  return messages.map(({ subject, body, headers: ownHeaders }, index) => {
    const headers: Headers = { 'Nats-Batch-Id': batchId, 'Nats-Batch-Sequence': [`${index + 1}`], ...ownHeaders };
    if (index === messages.length - 1) headers['Nats-Batch-Commit'] = ['1'];
    return { subject, body, headers };
  });
}

/** Returns nothing if no answer came, in which case the message may or may not be stored. */
async function requestAck(nats: NatsConnection, message: Message, timeoutMs: number): Promise<Ack | undefined> {
  try {
    const headers = MsgHdrsImpl.fromRecord(message.headers ?? {});
    const reply = await nats.request(message.subject, message.body, { headers, timeout: timeoutMs });
    return reply.json<Ack>();
  } catch {
    return undefined;
  }
}
