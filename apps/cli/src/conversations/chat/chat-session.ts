import { messageOf, SYSTEM_ID, ignoreError, WakelineError, whyCut } from '@wakeline/domain';
import type { ConversationSummary, ConversationMode, TurnOutcome, Permission } from '@wakeline/domain';
import type { Client, Reply } from '@wakeline/sdk';
import { printJson, printNote } from '../../output.js';
import type { ContextFile } from '../attachments.js';
import type { ReplyPrinter } from '../reply-printer.js';

/** If a turn has not started after this long, the user is told what it is waiting for. */
const WAIT_NOTE_DELAY_MS = 4000;

/** Indexes into a conversation's `openTurns`. The oldest is the turn that is running, and the others are queued. */
const OLDEST_TURN = 0;
const NEWEST_TURN = -1;

/** Why a turn has handed control back to the user. A turn that is awaiting approval has not ended. */
export type TurnResult = TurnOutcome | 'awaiting-approval' | 'truncated';

export interface ChatSettings {
  persona?: string | undefined;
  permissions?: Permission[] | undefined;
  mode?: ConversationMode | undefined;
  pool?: string | undefined;
  system?: string | undefined;
}

interface ActiveTurn {
  /** The reply to the command that opened or continued the turn. */
  commandReply: Promise<Reply<ConversationSummary>>;
  /** Which of that reply's `openTurns` this turn is. */
  index: number;
  isAborting: boolean;
  /** Whether the turn is waiting behind an earlier turn. */
  isQueued: boolean;
}

/**
 * The user's side of one conversation in `wakeline chat`. It sends commands, and follows the turn that each opens.
 * A turn is one message and all that the model does to answer it. A new conversation is created only with its first
 * message, so a user who leaves at once leaves nothing behind.
 */
export class ChatSession {
  /** The attachments for the next message. */
  readonly images: string[] = [];
  readonly files: ContextFile[] = [];
  /** Whether the conversation exists in Wakeline yet. */
  exists = false;
  /** The ids of the tool calls that the user has been shown and has not yet approved or rejected. */
  callsAwaitingApproval: string[] = [];
  private initialTitle: string | undefined;
  private activeTurn: ActiveTurn | undefined;

  /** With no printer, the items of the conversation's stream are printed as JSON. */
  constructor(
    private readonly client: Client,
    readonly id: string,
    private readonly settings: ChatSettings,
    private readonly printer: ReplyPrinter | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** Returns the conversation, if it exists. */
  async load(): Promise<ConversationSummary | undefined> {
    const { client, id, signal } = this;
    const summary = await client.conversations.get(id, {}, { signal }).catch(ignoreError('not_found'));
    this.exists = summary !== undefined;
    return summary;
  }

  send(text: string): Promise<TurnResult> {
    return this.runTurn(this.sendMessage(text), NEWEST_TURN);
  }

  retry(): Promise<TurnResult> {
    return this.runTurn(this.client.conversations.retry(this.id, {}, { signal: this.signal }), NEWEST_TURN);
  }

  /** Approves or rejects the tool calls that this session has shown, and no others. */
  async answerCalls(verb: 'approve' | 'reject', note: string | undefined): Promise<TurnResult> {
    const { client, id, signal } = this;
    const callIds = this.callsAwaitingApproval;
    if (callIds.length === 0) throw new WakelineError('validation', 'No call waits for approval');

    this.callsAwaitingApproval = [];
    return this.runTurn(client.conversations[verb](id, { call: callIds, note }, { signal }), OLDEST_TURN);
  }

  async rename(title: string): Promise<void> {
    if (this.exists) await this.client.conversations.rename(this.id, { title }, { signal: this.signal });
    else this.initialTitle = title;
  }

  /**
   * Starts to abort the active turn. Returns false if there is no such turn, if it is queued behind someone else's, or
   * if Wakeline has not yet answered the previous abort.
   */
  abortTurn(): boolean {
    const turn = this.activeTurn;
    if (!turn || turn.isAborting || turn.isQueued) return false;
    turn.isAborting = true;
    void this.sendAbort(turn);
    return true;
  }

  private async sendAbort(turn: ActiveTurn): Promise<void> {
    const { client, id, signal } = this;
    try {
      // An abort that overtook the command which opens the turn would find nothing to end.
      const reply = await turn.commandReply.catch(() => undefined);
      if (reply) await client.conversations.abort(id, { turn: reply.entity.openTurns.at(turn.index) }, { signal });
    } catch (error) {
      if (!signal.aborted) printNote(messageOf(error));
    } finally {
      turn.isAborting = false;
    }
  }

  private async sendMessage(text: string): Promise<Reply<ConversationSummary>> {
    const { client, id, images, files, signal } = this;
    const { mode, pool, system, persona, permissions } = this.settings;
    if (!this.exists) {
      await client.conversations.create(id, { mode, pool, title: this.initialTitle, persona, permissions }, { signal });
      this.exists = true;
    }

    // The attachments are used up even if the message is refused. Otherwise an oversized one would block every message.
    const attachments = {
      ...(images.length > 0 && { images: images.splice(0) }),
      ...(files.length > 0 && { files: files.splice(0) }),
    };
    // A message in place of an approval must end the turn that awaits the approval, or it would be queued behind it.
    const whenBusy = this.callsAwaitingApproval.length > 0 ? 'interrupt' : 'queue';
    this.callsAwaitingApproval = [];
    return client.conversations.send(id, { text, system, whenBusy, ...attachments }, { signal });
  }

  private async runTurn(commandReply: ActiveTurn['commandReply'], index: number): Promise<TurnResult> {
    const turn = { commandReply, index, isAborting: false, isQueued: false };
    this.activeTurn = turn;
    try {
      return await this.followTurn(turn, await commandReply);
    } finally {
      this.activeTurn = undefined;
    }
  }

  /** Prints the turn's part of the conversation's stream, until the turn ends or needs an approval. */
  private async followTurn(turn: ActiveTurn, { position, entity }: Reply<ConversationSummary>): Promise<TurnResult> {
    const { printer, signal } = this;
    const { openTurns, pool } = entity;
    const turnNumber = openTurns.at(turn.index);
    const precedingTurnNumber = openTurns.at(NEWEST_TURN - 1);
    turn.isQueued = turnNumber !== openTurns[OLDEST_TURN];

    const awaited = turn.isQueued
      ? 'an earlier turn to end; Ctrl-C leaves your message queued'
      : `a worker of the pool ${pool}; Ctrl-C aborts`;
    const waitNoteTimer = setTimeout(() => {
      if (printer) void this.printWaitNote(awaited);
    }, WAIT_NOTE_DELAY_MS);

    try {
      for await (const item of this.client.stream(this.id, { after: position, signal })) {
        if (!printer) printJson(item);
        const itemTurnNumber = item.type === 'message' ? item.message.turn : item.turn;
        if (item.type === 'end' && itemTurnNumber === precedingTurnNumber) turn.isQueued = false;
        if (itemTurnNumber !== turnNumber) continue;

        if (item.type === 'start') turn.isQueued = false;
        clearTimeout(waitNoteTimer);
        printer?.print(item);
        if (item.type === 'end') {
          // `whyCut` gives a reason only if the model's reply was cut short.
          const isTruncated = item.outcome === 'completed' && whyCut(item.finishReason) !== undefined;
          return isTruncated ? 'truncated' : item.outcome;
        }

        const calls = item.type === 'message' ? (item.message.calls ?? []) : [];
        // A tool call is `asked` while it waits for the user's approval.
        this.callsAwaitingApproval = calls.filter(({ state }) => state === 'asked').map(({ call }) => call);
        if (this.callsAwaitingApproval.length > 0) return 'awaiting-approval';
      }
      return 'aborted';
    } finally {
      clearTimeout(waitNoteTimer);
      printer?.endLine();
    }
  }

  private async printWaitNote(awaited: string): Promise<void> {
    printNote(`waiting for ${awaited}`);
    const system = await this.client.systems.get(SYSTEM_ID, {}, { retryMs: 0 }).catch(() => undefined);
    if (system?.workersHeld) {
      printNote(`workers are on hold since a restore, until \`wakeline system release ${SYSTEM_ID}\``);
    }
  }
}
