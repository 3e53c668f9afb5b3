import { findKind } from '@wakeline/domain';
import type { CommandResult, Effects, InternalCommand, Kind, KindRef, DomainReader } from '@wakeline/domain';
import type { DraftStore } from '@wakeline/log';
import { OUTBOX_ORIGIN, type CommandRequest } from '../write/request.js';
import type { Writer } from '../write/writer.js';

/** The part of the outbox dispatcher that kinds may use. */
interface Outboxes extends Pick<Effects, 'recentReceipt'> {
  wake(kind: Kind, id: string): void;
}

/**
 * Builds the operations that a kind's hooks and outbox may use after a decision: reading, sending commands, and writing
 * drafts.
 */
export function createEffects(dependencies: {
  reader: DomainReader;
  writer: Writer;
  outboxes: Outboxes;
  drafts: DraftStore;
}): Effects {
  const { reader, writer, outboxes, drafts } = dependencies;
  return {
    ...reader,
    send: sendThrough(writer),
    wakeOutbox: (kind, id) => outboxes.wake(findKind(kind.name), id),
    recentReceipt: (kind, id, key) => outboxes.recentReceipt(kind, id, key),
    writeDraft: (id, chunk, after) => drafts.write(id, chunk, after),
    dropDraft(id, lease) {
      // A draft that stays behind does no harm, because drafts expire by themselves.
      drafts.purge(id, lease).catch(() => undefined);
    },
  };
}

/** Builds the function by which one entity's effects send a command to another entity. */
export function sendThrough(writer: Writer, options: Pick<CommandRequest, 'isErasing'> = {}): Effects['send'] {
  return <State, Input, Facts>(
    { name }: KindRef<State>,
    id: string,
    { verb, ...declared }: InternalCommand<State, Input, Facts>,
    input: Input,
  ) => {
    // The writer serves every kind, so it knows neither the state's type nor the input's.
    const command = declared as CommandRequest['command'];
    const result = writer.execute({
      kind: findKind(name),
      id,
      verb,
      command,
      input,
      origin: OUTBOX_ORIGIN,
      ...options,
    });
    return result as Promise<CommandResult<State>>;
  };
}
