import { MsgHdrsImpl, nuid, type NatsConnection } from '@nats-io/transport-node';

export const EXPECTED_SUBJECT_SEQUENCE = 'Nats-Expected-Last-Subject-Sequence';

type Headers = Record<string, string[]>;

export interface Message {
  subject: string;
  body: Uint8Array;
  headers?: Headers | undefined;
}

export interface Refusal {
  /** JetStream's error code, or 0 if the client would not send the message. */
  code: number;
  description: string;
}

/** The first message's sequence, or why nothing was stored. `unclear` means that no answer came. */
export type Published = number | Refusal | 'unclear';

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
): Promise<Published> {
  const batch = messages.length > 1 ? withBatchHeaders(messages) : [...messages];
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
  const ack = await request(nats, commit, timeoutMs);
  if (ack?.error) return { code: ack.error.err_code, description: ack.error.description };
  if (!ack?.seq || (ack.count ?? 1) !== messages.length) return 'unclear';
  return ack.seq - messages.length + 1;
}

function withBatchHeaders(messages: readonly Message[]): Message[] {
  const batchId = [nuid.next()];
  return messages.map(({ subject, body, headers: own }, index) => {
    const headers: Headers = { 'Nats-Batch-Id': batchId, 'Nats-Batch-Sequence': [`${index + 1}`], ...own };
    if (index === messages.length - 1) headers['Nats-Batch-Commit'] = ['1'];
    return { subject, body, headers };
  });
}

async function request(nats: NatsConnection, message: Message, timeout: number): Promise<Ack | undefined> {
  try {
    const headers = MsgHdrsImpl.fromRecord(message.headers ?? {});
    const reply = await nats.request(message.subject, message.body, { headers, timeout });
    return reply.json<Ack>();
  } catch {
    return undefined;
  }
}
