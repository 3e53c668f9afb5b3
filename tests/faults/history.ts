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

/** What two copies of one agent wrote, in order, when the holder was cut off and a successor was started. */
export interface Succession {
  id: string;
  ticks: { copy: string; fence: number }[];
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
  beganMs: number;
}

/** One run whose start was acknowledged, as the client that started it saw it. */
export interface Started {
  id: string;
  blueprint: string;
  /** The input of its first step. */
  word: string;
  position: number;
  /** What the client said at the step that waits, once that was acknowledged. */
  answer?: 'approved' | 'rejected';
  /** Whether a cancel was acknowledged. */
  cancelled: boolean;
  /** The memories whose forgetting was acknowledged. */
  forgotten: string[];
}

/** One start of a step's program, by its own account. */
export interface Execution {
  run: string;
  step: string;
  attempt: number;
  /** Its idempotency key. */
  key: string;
  /** The process ids of its worker and of itself. */
  worker: string;
  pid: string;
  beganMs: number;
}

/** One acknowledged command on the board, as its client saw it. */
export interface BoardReply {
  verb: 'add' | 'pop' | 'land' | 'release';
  agent: string;
  /** For a pop, the item that it was given, if any. */
  item: string | null;
  commit?: string;
  /** Of its event; with none, of the board's last event at the time. */
  position: number;
  eventId: string | null;
}

/** The board's remote at the end, as git shows it. */
export interface Remote {
  /** Every commit that some ref leads to. */
  reachable: string[];
  /** Of each commit of the base. An agent's commit has its item's id as its subject. */
  subjects: string[];
  /** At the base's tip. An item's change is a file named by its id. */
  files: string[];
}
