import { Inject, Injectable } from '@nestjs/common';
import {
  causeOf,
  commission,
  conversation,
  endingOf,
  inflate,
  openFor,
  readChange,
  unchanged,
  whyCut,
} from '@wakeline/domain';
import type {
  BlobRef,
  Command,
  ConversationChange,
  ConversationRecord,
  Job,
  JobResult,
  Jobs as Rules,
  Kind,
} from '@wakeline/domain';
import { BlobStore, Log, logSubject, parseEntry } from '@wakeline/log';
import { Entities } from './entities.js';
import { Executor, ifRefused } from './executor.js';
import type { Request } from './task.js';
import { COURIER } from './origin.js';

/** Gives each open job its conversation, and brings back what the agent wrote there. */
@Injectable()
export class Jobs {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Executor) private readonly executor: Executor,
    @Inject(BlobStore) private readonly blobs: BlobStore,
  ) {}

  async advance(kind: Kind, id: string): Promise<void> {
    const { state, open } = await this.read(kind, id);
    for (const job of open) {
      const { conversation: talk } = job;
      // A refusal, as when a budget is spent, is the job's result, and holds up no other.
      const failed = (error: unknown): JobResult => ({ conversation: talk, error: ifRefused(error).message });
      const result = await this.step(kind, id, state, job).catch(failed);
      if (!result) continue;
      await this.archive(talk);
      await this.send(
        kind,
        id,
        'collect',
        { decide: (now) => (kind.jobs as Rules<unknown>).collect(now, result) },
        result,
      );
    }
  }

  /** Runs a command, and ends the turn of each job that it drops. If this is cut short, the turn only runs to its end. */
  async around<T>(kind: Kind, id: string, command: () => Promise<T>): Promise<T> {
    const before = await this.read(kind, id);
    const reply = await command();
    await this.endDropped(kind, id, before.open);
    return reply;
  }

  private async endDropped(kind: Kind, id: string, jobs: Job[]): Promise<void> {
    if (jobs.length === 0) return;
    const { state, open } = await this.read(kind, id);
    // A deleted entity's conversations are deleted with it. Archiving them first would fail in a full store.
    if (kind.isDeleted?.(state)) return;
    const kept = open.map((job) => job.conversation);
    for (const { conversation: talk } of jobs.filter((job) => !kept.includes(job.conversation))) {
      await this.send(conversation, talk, 'abort', conversation.commands.abort, { turn: 0 }).catch(ifRefused);
      await this.archive(talk);
    }
  }

  private async read(kind: Kind, id: string): Promise<{ state: unknown; open: Job[] }> {
    const state = kind.jobs && (await this.entities.load(kind, id))?.state;
    return { state, open: (state ? kind.jobs?.open(state) : undefined) ?? [] };
  }

  /** It stays, for whoever still streams it, but out of the lists. */
  private async archive(talk: string): Promise<void> {
    await this.send(conversation, talk, 'archive', conversation.commands.archive, {}).catch(ifRefused);
  }

  private async step(kind: Kind, id: string, state: unknown, job: Job): Promise<JobResult | undefined> {
    const { conversation: talk } = job;
    const known = (await this.entities.load(conversation, talk))?.state as ConversationRecord | undefined;
    if (known?.erasure) return { conversation: talk, error: `Its conversation, ${talk}, was deleted` };
    if (known?.messageCount) return this.resultOf(known);
    await this.begin(kind, id, state, job);
    // A command may have dropped it before it had a conversation.
    await this.endDropped(kind, id, [job]);
    return undefined;
  }

  private async begin(kind: Kind, id: string, stored: unknown, job: Job): Promise<void> {
    const rules = kind.jobs as Rules<unknown>;
    const readBlob = (ref: BlobRef): Promise<string> => this.blobs.text(kind.name, id, ref);
    const state = rules.blobs ? await inflate(rules.blobs, stored, readBlob) : stored;
    const brief = { ...rules.brief(state, job), ...job };
    const create = (): ReturnType<typeof openFor> => openFor(brief, { kind: kind.name, id });
    await this.send(conversation, job.conversation, 'create', { create, decide: () => unchanged }, job);
    const decide: Command<ConversationRecord>['decide'] = (made, _, now) => commission(made, brief, now);
    await this.send(conversation, job.conversation, 'send', { decide, reads: () => ['budget'] }, job);
  }

  /** Of its first turn, as that first ended. */
  private async resultOf({ id, lastTurn }: ConversationRecord): Promise<JobResult | undefined> {
    for await (const entry of lastTurn ? this.log.walk(logSubject(conversation.name, id), 0) : []) {
      const event = parseEntry(entry)?.event;
      const change = event && readChange(conversation.name, event);
      const ending = typeof change === 'object' && endingOf(change as ConversationChange);
      if (!event || !ending) continue;
      const {
        outcome,
        error,
        finishReason,
        text = '',
      } = await inflate(conversation.events.ended, ending, (ref) => this.blobs.text(conversation.name, id, ref));
      const cutBecause = whyCut(finishReason);
      const cut = cutBecause && `${cutBecause}. The conversation ${id} has it so far`;
      const failure = outcome === 'completed' ? cut : (error?.message ?? `The turn was ${outcome}`);
      return { conversation: id, cause: causeOf(event), ...(failure ? { error: failure } : { text }) };
    }
    return undefined;
  }

  private send(kind: Kind, id: string, verb: string, command: Request['command'], input: object): Promise<object> {
    return this.executor.execute({ kind, id, verb, command, input, origin: COURIER });
  }
}
