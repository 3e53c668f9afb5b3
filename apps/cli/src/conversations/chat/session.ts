import { isError, messageOf, SYSTEM_ID, WakelineError } from '@wakeline/domain';
import { whyCut, type ConversationSummary, type Mode, type Outcome, type Permission } from '@wakeline/domain';
import type { Client, Reply } from '@wakeline/sdk';
import { note, printJson } from '../../output.js';
import type { ContextFile } from '../attachments.js';
import type { ReplyPrinter } from '../reply-printer.js';

const PATIENCE_MS = 4000;

/** A turn that waits for approval has not ended. */
export type Pause = Outcome | 'asking' | 'cut';

export interface Terms {
  persona?: string | undefined;
  permissions?: Permission[] | undefined;
  mode?: Mode | undefined;
  pool?: string | undefined;
  system?: string | undefined;
}

/** One person's side of a conversation, which is made only when there is a message for it. */
export class Session {
  /** For the next message. */
  readonly images: string[] = [];
  readonly files: ContextFile[] = [];
  exists = false;
  asked: string[] = [];
  private title: string | undefined;
  private turn:
    { opened: Promise<Reply<ConversationSummary>>; at: number; aborting: boolean; queued?: boolean } | undefined;

  /** With no printer, the stream's items are printed as JSON. */
  constructor(
    private readonly client: Client,
    readonly id: string,
    private readonly terms: Terms,
    private readonly printer: ReplyPrinter | undefined,
    private readonly signal: AbortSignal,
  ) {}

  async find(): Promise<ConversationSummary | undefined> {
    const summary = await this.client.conversations
      .get(this.id, {}, { signal: this.signal })
      .catch((error: Error) => (isError(error, 'not_found') ? undefined : Promise.reject(error)));
    this.exists = summary !== undefined;
    return summary;
  }

  say(text: string): Promise<Pause> {
    return this.run(async () => {
      const { id, images, files, title, signal } = this;
      const { mode, pool, system, persona, permissions } = this.terms;
      if (!this.exists)
        await this.client.conversations.create(id, { mode, pool, title, persona, permissions }, { signal });
      this.exists = true;
      // They go with this message even if it is refused, or one that is too large would block every later one.
      const attached = {
        ...(images.length > 0 && { images: images.splice(0) }),
        ...(files.length > 0 && { files: files.splice(0) }),
      };
      // A message in place of an answer ends the turn that asks, or it would wait behind that.
      const whenBusy = this.asked.splice(0).length > 0 ? 'interrupt' : 'queue';
      return this.client.conversations.send(id, { text, system, whenBusy, ...attached }, { signal });
    });
  }

  retry(): Promise<Pause> {
    return this.run(() => this.client.conversations.retry(this.id, {}, { signal: this.signal }));
  }

  /** Answers the calls that this session has shown, and no others. */
  async decide(verb: 'approve' | 'reject', note: string | undefined): Promise<Pause> {
    const { client, id, asked: call, signal } = this;
    if (call.length === 0) throw new WakelineError('validation', 'No call waits for approval');
    this.asked = [];
    return this.run(() => client.conversations[verb](id, { call, note }, { signal }), 0);
  }

  async rename(title: string): Promise<void> {
    if (this.exists) await this.client.conversations.rename(this.id, { title }, { signal: this.signal });
    else this.title = title;
  }

  /** False if there is no turn to abort, if it waits behind someone else's, or if Wakeline has not answered the last try. */
  abort(): boolean {
    const { turn } = this;
    if (!turn || turn.aborting || turn.queued) return false;
    turn.aborting = true;
    // An abort that overtook its send would find nothing to end.
    void turn.opened
      .then(
        ({ entity }) =>
          this.client.conversations.abort(this.id, { turn: entity.openTurns.at(turn.at) }, { signal: this.signal }),
        () => undefined,
      )
      .catch((error: unknown) => this.signal.aborted || note(messageOf(error)))
      .finally(() => (turn.aborting = false));
    return true;
  }

  /** It follows the last of the open turns, unless told another. */
  private async run(open: () => Promise<Reply<ConversationSummary>>, at = -1): Promise<Pause> {
    const opened = open();
    this.turn = { opened, at, aborting: false };
    try {
      return await this.follow(await opened, at);
    } finally {
      this.turn = undefined;
    }
  }

  private async tellWait(awaited: string): Promise<void> {
    note(`waiting for ${awaited}`);
    const system = await this.client.systems.get(SYSTEM_ID, {}, { retryMs: 0 }).catch(() => undefined);
    if (system?.workersHeld) note(`workers are held since a restore, until \`wakeline system release ${SYSTEM_ID}\``);
  }

  private async follow(
    { position, entity: { openTurns, pool } }: Reply<ConversationSummary>,
    at: number,
  ): Promise<Pause> {
    const { printer, signal } = this;
    const turn = openTurns.at(at);
    const own = this.turn ?? { queued: false };
    own.queued = turn !== openTurns[0];
    const awaited = own.queued
      ? 'an earlier turn to end; Ctrl-C leaves your message queued'
      : `a worker of the pool ${pool}; Ctrl-C aborts`;
    const waiting = setTimeout(() => printer && void this.tellWait(awaited), PATIENCE_MS);
    try {
      for await (const item of this.client.stream(this.id, { after: position, signal })) {
        if (!printer) printJson(item);
        if (item.type === 'end' ? item.turn === openTurns.at(-2) : item.type === 'start' && item.turn === turn)
          own.queued = false;
        if ((item.type === 'message' ? item.message.turn : item.turn) !== turn) continue;
        clearTimeout(waiting);
        printer?.take(item);
        if (item.type === 'end')
          return item.outcome === 'completed' && whyCut(item.finishReason) ? 'cut' : item.outcome;
        const calls = item.type === 'message' ? (item.message.calls ?? []) : [];
        this.asked = calls.filter(({ state }) => state === 'asked').map(({ call }) => call);
        if (this.asked.length > 0) return 'asking';
      }
      return 'aborted';
    } finally {
      clearTimeout(waiting);
      printer?.endLine();
    }
  }
}
