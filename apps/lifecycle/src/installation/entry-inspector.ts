import { Inject, Injectable } from '@nestjs/common';
import { KINDS, WakelineError, type InspectedMessage } from '@wakeline/domain';
import {
  entityOf,
  link,
  Log,
  parseEntry,
  sha256,
  SYSTEM_SUBJECT,
  SystemChain,
  type Entry,
  type Fault,
} from '@wakeline/log';
import { Kernel } from '../kernel.js';

/** Inspects the entries that an admin asks to remove from the log, and tells a foreign message from a real event. */
@Injectable()
export class EntryInspector {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {}

  /** Describes the entry at a position, with a verdict on whether it is a real event. */
  async inspect(position: number): Promise<InspectedMessage | undefined> {
    const entry = await this.log.at(position);
    if (!entry) return undefined;
    return {
      verdict: await this.verdict(entry),
      subject: entry.subject,
      sha256: sha256(entry.body),
      size: entry.body.length,
    };
  }

  /** The messages on the system's own subject that are not part of its hash chain, by position. */
  async foreignMessagesOfSystem(): Promise<Map<number, InspectedMessage>> {
    const chain = new SystemChain();
    const foreignMessages = new Map<number, InspectedMessage>();
    for await (const entry of this.log.walk(SYSTEM_SUBJECT, 0)) {
      const suspect = chain.extend(entry) ? undefined : await this.inspect(entry.position);
      if (suspect) foreignMessages.set(entry.position, suspect);
    }
    return foreignMessages;
  }

  async delete(position: number): Promise<void> {
    await this.log.remove(position);
  }

  /**
   * An entry before its entity's first fault is `sound`. A later entry is `doubtful` if it may be a real event, and
   * otherwise `foreign`.
   */
  private async verdict(entry: Entry): Promise<InspectedMessage['verdict']> {
    const fault = await this.firstFault(entry);
    if (!fault || entry.position < fault.position) return 'sound';
    const revision = parseEntry(entry)?.event.revision ?? 0;
    const next = link(entry, fault.previous);
    // If an event was lost, the events after it are still the truth about what happened.
    const mayBeReal =
      !('fault' in next) || next.fault === 'newer_event' || revision > (fault.previous?.revision ?? 0) + 1;
    return mayBeReal ? 'doubtful' : 'foreign';
  }

  /**
   * The place where the history of an entry's entity stops being valid. An entry of no known kind is invalid from the
   * start.
   */
  private async firstFault(entry: Entry): Promise<Pick<Fault, 'position' | 'previous'> | undefined> {
    const entity = entityOf(entry.subject);
    const kind = KINDS.find(({ name }) => name === entity?.kind);
    if (!entity || !kind) return { position: 0, previous: undefined };
    try {
      await this.kernel.entities.load(kind, entity.id);
      return undefined;
    } catch (error) {
      if (error instanceof WakelineError && (error.reason === 'quarantined' || error.reason === 'newer_event')) {
        return error.cause as Fault;
      }
      throw error;
    }
  }
}
