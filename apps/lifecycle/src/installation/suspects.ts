import { Inject, Injectable } from '@nestjs/common';
import { KINDS, WakelineError, type Suspect } from '@wakeline/domain';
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

/** Judges and deletes the messages that an admin asks to have removed. */
@Injectable()
export class Suspects {
  constructor(
    @Inject(Log) private readonly log: Log,
    @Inject(Kernel) private readonly kernel: Kernel,
  ) {}

  async judge(position: number): Promise<Suspect | undefined> {
    const entry = await this.log.at(position);
    if (!entry) return undefined;
    return {
      verdict: await this.verdict(entry),
      subject: entry.subject,
      sha256: sha256(entry.body),
      size: entry.body.length,
    };
  }

  /** The messages on the system's own subject that are no part of its chain. */
  async straysOfSystem(): Promise<Map<number, Suspect>> {
    const [chain, strays] = [new SystemChain(), new Map<number, Suspect>()];
    for await (const entry of this.log.walk(SYSTEM_SUBJECT, 0)) {
      const suspect = chain.take(entry) ? undefined : await this.judge(entry.position);
      if (suspect) strays.set(entry.position, suspect);
    }
    return strays;
  }

  async delete(position: number): Promise<void> {
    await this.log.remove(position);
  }

  private async verdict(entry: Entry): Promise<Suspect['verdict']> {
    const fault = await this.firstFault(entry);
    if (!fault || entry.position < fault.position) return 'sound';
    const revision = parseEntry(entry)?.event.revision ?? 0;
    const next = link(entry, fault.previous);
    // Where an event was lost, those after it are still the truth about what happened.
    const fits = !('fault' in next) || next.fault === 'newer_event' || revision > (fault.previous?.revision ?? 0) + 1;
    return fits ? 'doubtful' : 'foreign';
  }

  private async firstFault(entry: Entry): Promise<Pick<Fault, 'position' | 'previous'> | undefined> {
    const entity = entityOf(entry.subject);
    const kind = KINDS.find(({ name }) => name === entity?.kind);
    if (!entity || !kind) return { position: 0, previous: undefined };
    try {
      return void (await this.kernel.entities.load(kind, entity.id));
    } catch (error) {
      if (error instanceof WakelineError && (error.reason === 'quarantined' || error.reason === 'newer_event'))
        return error.cause as Fault;
      throw error;
    }
  }
}
