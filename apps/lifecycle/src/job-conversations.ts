import { Inject, Injectable } from '@nestjs/common';
import { conversation, emit, readChange, unchanged, unless } from '@wakeline/domain';
import type { ConversationRecord, Decision, Kind, Owned } from '@wakeline/domain';
import { isTombstoned, Log, logSubject, parseEntry } from '@wakeline/log';
import { Entities } from './entities.js';
import { Executor } from './executor.js';
import { COURIER } from './origin.js';
import type { Request } from './task.js';

/** The conversations in which agents wrote for a persona, feedback or project. They hold its text, and are erased with it. */
@Injectable()
export class JobConversations {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Entities) private readonly entities: Entities,
    @Inject(Executor) private readonly executor: Executor,
  ) {}

  /**
   * Deletes the conversations of a deleted entity, and returns the ids of those that are not yet erased.
   * Only the entity's events name them, so those events must outlast them.
   */
  async deleteAll(kind: Kind, id: string): Promise<string[]> {
    const owed: string[] = [];
    const serves = { kind: kind.name, id };
    for (const [conversationId, { owner, pool }] of await this.namedBy(kind, id)) {
      const record = (await this.load(conversationId)) ?? (await this.reserve(conversationId, { owner, pool, serves }));
      // A conversation that serves nothing is deleted already, or is a user's own that took the id.
      if (record?.serves) await this.delete(conversationId);
      if (record?.serves || record?.erasure === 'owed') owed.push(conversationId);
    }
    return owed;
  }

  /** A job may still be on its way to making its conversation. The job then finds the id used up, and stores no text. */
  private async reserve(
    id: string,
    fields: Pick<ConversationRecord, 'owner' | 'pool' | 'serves'>,
  ): Promise<ConversationRecord | undefined> {
    const create = (): Decision => emit({ name: 'created', data: { ...fields, mode: 'chat', tags: [] } });
    await this.send(id, 'create', { create, decide: () => unchanged });
    return this.load(id);
  }

  private async delete(id: string): Promise<void> {
    await this.send(id, 'delete', { decide: conversation.commands.delete.decide }).catch(unless('not_found'));
  }

  /** The conversation of every job that was ever open, each with its owner and pool. */
  private async namedBy(kind: Kind, id: string): Promise<Map<string, Pick<Owned, 'owner' | 'pool'>>> {
    const named = new Map<string, Pick<Owned, 'owner' | 'pool'>>();
    if (!kind.jobs) return named;
    let state: unknown;
    for await (const entry of this.log.walk(logSubject(kind.name, id), 0)) {
      if (isTombstoned(entry)) break;
      const event = parseEntry(entry)?.event;
      const change = event && readChange(kind.name, event);
      if (!event || typeof change !== 'object') continue;
      state = kind.fold(state, change, event);
      const { owner, pool } = state as Owned;
      for (const job of kind.jobs.open(state)) named.set(job.conversation, { owner, pool });
    }
    return named;
  }

  private async load(id: string): Promise<ConversationRecord | undefined> {
    return (await this.entities.load(conversation, id))?.state as ConversationRecord | undefined;
  }

  private send(id: string, verb: string, command: Request['command']): Promise<object> {
    return this.executor.execute({
      kind: conversation,
      id,
      verb,
      command,
      input: {},
      origin: COURIER,
      isErasing: true,
    });
  }
}
