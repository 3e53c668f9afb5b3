import type { z } from 'zod';
import { BlobRef, CloudEvent, ERASED, ifRefused, inflate, ownedErasure } from '../../core/index.js';
import type {
  Change,
  Decision,
  Effects,
  Inflated,
  Kind,
  KindRef,
  Outbox,
  OutboxItem,
  Owned,
  CommandResult,
} from '../../core/index.js';
import type { Brief, Job, JobResult } from './job.js';
import { abortJob, archiveJob, beginJob, deleteJobConversation, resultOf } from './job-conversations.js';
import { CONVERSATION } from './state.js';

/** What a kind says of the text that agents write for it. */
export interface JobRules<State, C extends Change> {
  kind: KindRef<State, C>;
  fold(state: State | undefined, change: C, event: CloudEvent): State;
  open(state: State): Job[];
  /** The fields of the state that may name a blob. `brief` gets their text. */
  blobs?: z.ZodType;
  brief(state: Inflated<State>, job: Job): Brief;
  collect: (state: State, result: JobResult) => Decision;
}

/** The outbox of a kind that has agents write for it. Each open job gets its conversation, and its result is brought back. */
export function jobOutbox<State extends Owned, C extends Change>(
  rules: JobRules<State, C>,
): Required<Pick<Kind<State>, 'outbox' | 'afterCommand' | 'erasure'>> {
  const { kind } = rules;

  function owed(state: State): (Job & OutboxItem)[] {
    const dueMs = Date.parse(state.updatedAt);
    return rules.open(state).map((job) => ({ ...job, key: job.conversation, dueMs }));
  }

  async function deliver(job: Job, state: State, effects: Effects): Promise<JobResult | undefined> {
    // A refusal, as when a budget is spent, is the job's result.
    const refused = (error: unknown): JobResult => ({
      conversation: job.conversation,
      error: ifRefused(error).message,
    });
    const result = await advance(job, state, effects).catch(refused);
    if (result) await archiveJob(job, effects);
    return result;
  }

  async function advance(job: Job, state: State, effects: Effects): Promise<JobResult | undefined> {
    const { conversation: id } = job;
    const conversation = await effects.load(CONVERSATION, id);
    if (conversation?.erasure) return { conversation: id, error: `Its conversation, ${id}, was deleted` };
    if (conversation?.messageCount) return resultOf(conversation, effects);

    const readBlob = (ref: BlobRef): Promise<string> => effects.blobText(kind, state.id, ref);
    const inflated = rules.blobs ? await inflate(rules.blobs, state, readBlob) : (state as Inflated<State>);
    await beginJob(job, rules.brief(inflated, job), { kind: kind.name, id: state.id }, effects);
    // A command may have dropped the job before it had a conversation.
    await abortDropped([job], await effects.load(kind, state.id), effects);
    return undefined;
  }

  /** If this is cut short, a dropped job's turn only runs to its end. */
  async function abortDropped(jobs: Job[], state: State | undefined, effects: Effects): Promise<void> {
    // A deleted entity's conversations are deleted with it. Archiving them first would fail in a full store.
    if (!state || state.erasure) return;
    const stillOpen = rules.open(state).map(({ conversation }) => conversation);
    const dropped = jobs.filter(({ conversation }) => !stillOpen.includes(conversation));
    for (const job of dropped) await abortJob(job, effects);
  }

  function afterCommand({ before, state }: CommandResult<State>, effects: Effects): Promise<void> {
    return abortDropped(before ? rules.open(before) : [], state, effects);
  }

  /** The jobs' conversations hold the entity's text. Only its events name them, so those events must outlast them. */
  async function deleteDependents(id: string, effects: Effects): Promise<{ kind: KindRef; id: string }[]> {
    const toErase = [];
    const serves = { kind: kind.name, id };
    for (const [conversation, { owner, pool }] of await everyJob(id, effects)) {
      const isOwed = await deleteJobConversation(conversation, { owner, pool, serves }, effects);
      if (isOwed) toErase.push({ kind: CONVERSATION, id: conversation });
    }
    return toErase;
  }

  /** The conversation of every job that was ever open, each with the state that had the job. */
  async function everyJob(id: string, effects: Effects): Promise<Map<string, State>> {
    const jobs = new Map<string, State>();
    let state: State | undefined;
    for await (const { change, event } of effects.history(kind, id)) {
      if (change.name === ownedErasure.tombstone || change.name === ERASED) break;
      state = rules.fold(state, change, event);
      for (const { conversation } of rules.open(state)) jobs.set(conversation, state);
    }
    return jobs;
  }

  const outbox: Outbox<State, Job & OutboxItem, JobResult> = { owed, deliver, settle: rules.collect };
  return { outbox, afterCommand, erasure: { ...ownedErasure, deleteDependents } };
}
