// What the fault suite records while it runs. The workloads fill these records, and the checks compare them with the
// log.
import type { BudgetSummary, CallSummary, CloudEvent, Message, SpendRow, StreamItem } from '@wakeline/domain';

/**
 * One command, from its first attempt to the answer that ended its retries. All times come from this machine's clock.
 */
export interface Operation {
  /** The idempotency key, which all attempts share. */
  key: string;
  kind: string;
  id: string;
  verb: string;
  input: Record<string, unknown>;
  beganMs: number;
  endedMs: number;
  /** Whether an earlier attempt failed, and so may still have been in flight when the answer came. */
  retried: boolean;
  answer:
    | { is: 'acknowledged'; position: number; revision: number; eventId: string | null }
    | { is: 'refused'; reason: string }
    | { is: 'failed'; error: string };
}

export interface StoredEvent {
  position: number;
  event: CloudEvent;
}

/** A promise of Wakeline's that a check found broken. */
export interface Violation {
  rule: string;
  detail: string;
}

/** What two copies of one agent's program wrote when the holder was cut off and a successor was started. */
export interface Succession {
  id: string;
  /** The lines of the file that both copies append to, in order. `copy` is `holder` or `successor`. */
  ticks: { copy: string; fence: number }[];
}

/** One conversation, as its user saw it. */
export interface ObservedConversation {
  id: string;
  /** The sends that were acknowledged. Each text is unique. */
  sends: { text: string; position: number; turn: number }[];
  deleted: boolean;
  streamed: StreamItem[];
  /** The messages as they were read at the end, or undefined if the conversation was not found. */
  messages: Pick<Message, 'index' | 'role' | 'text'>[] | undefined;
}

/** One request that the mock model received. */
export interface ModelCall {
  /** The text of the request's last message. */
  asked: string;
  /** The whole reply, even if the caller stopped reading it. */
  reply: string;
  beganMs: number;
}

/** One run whose start was acknowledged, as the client that started the run saw it. */
export interface ObservedRun {
  id: string;
  blueprint: string;
  /** The input of the first step. */
  word: string;
  position: number;
  /** The client's answer at the step that needs approval, once that answer was acknowledged. */
  answer?: 'approved' | 'rejected';
  /** Whether a cancel was acknowledged. */
  cancelled: boolean;
  /** The ids of the memories for which a `forget` was acknowledged. */
  forgotten: string[];
}

/** One schedule, as the client that set and triggered the schedule saw it. */
export interface ObservedSchedule {
  id: string;
  overlap: 'skip' | 'queue' | 'cancel' | 'allow';
  /** The triggers that were acknowledged, each with the run that its reply named. */
  triggers: { position: number; run: string }[];
  /** The client left the schedule's interval as it was until this time, so each time up to here must be in the log. */
  activeUntilMs: number;
}

/** One start of a step's program, as the program itself recorded it. */
export interface Execution {
  run: string;
  step: string;
  attempt: number;
  /** The idempotency key that the program was given. */
  key: string;
  /** The process id of the worker that started the program. */
  worker: string;
  pid: string;
  beganMs: number;
}

/** One run of a workflow whose start was acknowledged, as the client that started the run saw it. */
export interface ObservedWorkflow extends Pick<ObservedRun, 'id' | 'position' | 'answer' | 'cancelled'> {
  /** The workflow's input. */
  word: string;
  /** The signals that were acknowledged, in order. Each value is unique. */
  signals: { value: string; position: number }[];
}

/** One call of a workflow's step or compensation, as the function itself recorded it. */
export interface StepCall {
  run: string;
  step: string;
  attempt: number;
  /** The idempotency key that the function was given. */
  key: string;
  /** What the call returns if it gets so far. No other call returns the same. */
  output: string;
  /** For a compensation, the result that it was given. */
  undoes?: string | undefined;
  beganMs: number;
}

/** One acknowledged command on the board, as its client saw it. */
export interface BoardReply {
  verb: 'add' | 'pop' | 'land' | 'release';
  agent: string;
  /** For a pop, the item that the agent was given, if any. */
  item: string | null;
  commit?: string;
  /** The position of the command's event. If there was no event, the position of the board's last event at the time. */
  position: number;
  eventId: string | null;
}

/** What the board's git remote holds at the end. */
export interface RemoteContents {
  /** Every commit that some ref leads to. */
  reachable: string[];
  /** The subject of each commit of the base branch. An agent's commit has its item's id as its subject. */
  subjects: string[];
  /** The files at the tip of the base branch. An item's change is a file named by the item's id. */
  files: string[];
}

/** One request on the bill that the proxies' provider keeps. */
export interface BillEntry {
  /** The call that the reply's header named, if the client got so far. */
  call: string | undefined;
  inputTokens: number;
  outputTokens: number;
  costUsd: number;
}

/** One agent that called models through the proxies: its provider's bill, and what Wakeline says of it at the end. */
export interface ObservedSpender {
  id: string;
  /** The limits are those that the client set, and the sums are Wakeline's. */
  budgets: Pick<BudgetSummary, 'id' | 'usd' | 'tokens' | 'spentUsd' | 'heldUsd'>[];
  /** Whether a call was refused because a budget was used up. */
  wasRefused: boolean;
  bill: BillEntry[];
  calls: Pick<
    CallSummary,
    'id' | 'outcome' | 'inputTokens' | 'outputTokens' | 'costUsd' | 'estimated' | 'unconfirmedUsd'
  >[];
  /** Its row in the report of spending. */
  spend: Pick<SpendRow, 'costUsd' | 'unconfirmedUsd'>;
}

/** Everything that the checks compare. A failed run saves it as `history.json`. */
export interface History {
  operations: Operation[];
  stored: StoredEvent[];
  rounds: RoundTiming[];
  talks: ObservedConversation[];
  runs: ObservedRun[];
  schedules: ObservedSchedule[];
  calls: ModelCall[];
  executions: Execution[];
  workflows: ObservedWorkflow[];
  stepCalls: StepCall[];
  replies: BoardReply[];
  remote: RemoteContents;
  successions: Succession[];
  spenders: ObservedSpender[];
}

/** When one round of faults began, ended and was recovered from. A round is one fault, or two at once. */
export interface RoundTiming {
  kinds: string[];
  beganMs: number;
  /** When the last of the round's faults was undone. */
  undoneMs: number;
  /** When every service was ready, and a new command had reached both views through each gateway. */
  recoveredMs: number;
}
