import type { CloudEvent, Message, StreamItem } from '@wakeline/domain';

/** One command, from its first attempt to the answer that ended its retries. Times are from this machine's one clock. */
export interface Operation {
  key: string;
  kind: string;
  id: string;
  verb: string;
  input: Record<string, unknown>;
  beganMs: number;
  endedMs: number;
  /** Whether an earlier attempt failed, and so may still have been on its way. */
  retried: boolean;
  answer:
    | { is: 'acknowledged'; position: number; revision: number; eventId: string | null }
    | { is: 'refused'; reason: string }
    | { is: 'failed'; error: string };
}

export interface Stored {
  position: number;
  event: CloudEvent;
}

export interface Violation {
  rule: string;
  detail: string;
}

/** One conversation, as its user saw it. */
export interface Talk {
  id: string;
  /** Those that were acknowledged. Each text is the only one of its kind. */
  sends: { text: string; position: number; turn: number }[];
  deleted: boolean;
  streamed: StreamItem[];
  /** As read at the end; nothing if it was not found. */
  messages: Pick<Message, 'index' | 'role' | 'text'>[] | undefined;
}

export interface ModelCall {
  asked: string;
  /** All that the model meant to say. */
  reply: string;
}
